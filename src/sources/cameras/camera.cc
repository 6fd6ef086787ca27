#include "sources/cameras/camera.h"

namespace foveal {

std::string Camera::fault() const {
  const std::scoped_lock lock(mutex_);
  return fault_;
}

void Camera::set_fault(std::string fault) {
  const std::scoped_lock lock(mutex_);
  fault_ = std::move(fault);
}

std::unique_ptr<Camera> open_camera(const SourceSettings& source, const ReadOptions& reading,
                                    const std::atomic<bool>& stop) {
  const SourceOptions options{.reading = reading, .video = {.stop = &stop}};
  switch (source.kind) {
    case SourceSettings::Kind::genicam: return open_genicam(source, options);
    case SourceSettings::Kind::stream: return open_stream(source, options);
    case SourceSettings::Kind::watched_folder: return open_watched_folder(source, options);
    case SourceSettings::Kind::replay: break;
  }
  return open_replay(source, options);
}

Shot lost_shot(std::string source, const std::string& why) {
  return {{{.failure = Error(ErrorCode::dropped, why), .origin = {std::move(source)}}}};
}

}  // namespace foveal
