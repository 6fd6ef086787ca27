#include "io/video/writer.h"

#include <string>
#include <utility>

#include "core/fail.h"
#include "core/text.h"
#include "io/files.h"

namespace foveal::video {

bool names_video_file(const std::filesystem::path& path) {
  const std::string extension = lowercase(path.extension().string());
  std::error_code absent;
  return (extension == ".mp4" || extension == ".mkv" || extension == ".mov") &&
         !std::filesystem::is_directory(path, absent);
}

Writer::Writer(std::filesystem::path path)
    : path_(std::move(path)), encoder_(video_module().create_encoder(path_.c_str())) {
  require_output(path_, lowercase(path_.extension().string()));
}

void Writer::add(const ImageView& rgb, std::optional<double> time) {
  constexpr double kUsualPeriod = 0.04;
  if (!encoder_) {
    return;
  }
  if (std::error_code unmade; !latest_) {
    std::filesystem::create_directories(path_.parent_path(), unmade);
  }
  if (!latest_ || !time || *time + offset_ <= *latest_) {
    offset_ = (latest_ ? *latest_ + kUsualPeriod : 0) - time.value_or(0);
  }
  const double seconds = time.value_or(0) + offset_;
  latest_ = seconds;
  check(encoder_->write(rgb.row(0), static_cast<int>(rgb.planes[0].stride), rgb.width, rgb.height,
                        seconds));
}

void Writer::finish() {
  if (encoder_) {
    check(encoder_->finish());
    encoder_.reset();
  }
}

void Writer::check(bool has_worked) {
  if (!has_worked) {
    const std::unique_ptr failed = std::move(encoder_);
    fail(ErrorCode::bad_file, "{}: {}", path_.string(), failed->fault());
  }
}

}  // namespace foveal::video
