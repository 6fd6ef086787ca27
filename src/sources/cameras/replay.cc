// Images or a video in a camera's place.

#include "core/fail.h"
#include "sources/cameras/camera.h"

namespace foveal {
namespace {

class Replay final : public Camera {
 public:
  Replay(const SourceSettings& source, SourceOptions options)
      : options_(std::move(options)), inputs_(list_inputs({source.address}, false, {})) {
    if (std::error_code absent; !std::filesystem::exists(source.address.shown(), absent)) {
      fail(ErrorCode::bad_image, "{} does not exist", source.address.shown());
    }
  }

  std::optional<Shot> next() override {
    while (!has_ended()) {
      if (!file_) {
        file_ = open_source(inputs_.all[index_], options_);
      }
      if (std::optional item = file_->next()) {
        return Shot{*std::move(item)};
      }
      file_.reset();
      ++index_;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_ended() const override { return index_ == inputs_.all.size(); }

  /// After the last comes the first again.
  Shot take(const Trigger& /*trigger*/) override {
    std::optional shot = next();
    if (!shot) {
      index_ = 0;
      shot = next();
    }
    if (!shot) {
      fail(ErrorCode::bad_image, "there is no frame to replay");
    }
    return *std::move(shot);
  }

 private:
  const SourceOptions options_;
  const InputList inputs_;
  std::size_t index_ = 0;
  std::unique_ptr<Source> file_;
};

}  // namespace

std::unique_ptr<Camera> open_replay(const SourceSettings& source, const SourceOptions& options) {
  return std::make_unique<Replay>(source, options);
}

}  // namespace foveal
