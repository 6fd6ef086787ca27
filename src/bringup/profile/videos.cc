// Videos as the inputs of a workload.

#include <algorithm>
#include <mutex>

#include "bringup/profile/workload.h"
#include "core/fail.h"
#include "io/video/address.h"

namespace foveal::profile {
namespace {

/// A video that starts again where it ends, for any thread.
class Loop {
 public:
  Loop(std::string address, video::Medium medium, video::Options options, ReadOptions reading)
      : address_(std::move(address)),
        medium_(medium),
        options_(std::move(options)),
        reading_(reading) {}

  video::VideoFrame next() {
    const std::scoped_lock lock(mutex_);
    for (;;) {
      if (!reader_) {
        reader_ = std::make_unique<video::Reader>(address_, medium_, options_, reading_);
      }
      std::optional frame = reader_->next();
      if (!frame) {
        reader_.reset();
      } else if (frame->loss.empty()) {
        return *frame;
      }
    }
  }

 private:
  std::string address_;
  video::Medium medium_;
  video::Options options_;
  ReadOptions reading_;
  std::mutex mutex_;
  std::unique_ptr<video::Reader> reader_;
};

Input open_video(const std::string& path, video::Medium medium, const video::Options& options,
                 const ReadOptions& reading) {
  const auto loop = std::make_shared<Loop>(path, medium, options, reading);
  Input input{video::shown_name(path, medium),
              [loop](const Settings&) { return loop->next().upright(); }, true};
  if (video::is_live(medium)) {
    input.await = [loop] { return loop->next(); };
  }
  return input;
}

}  // namespace

std::vector<Input> open_with_videos(const std::vector<std::string>& paths, const std::string& raw,
                                    const ReadOptions& reading, const video::Options& options) {
  video::validate(options);
  const auto is_video = [](const std::string& path) { return video::medium_of(path).has_value(); };
  if (std::ranges::none_of(paths, is_video) || !raw.empty()) {
    return open_inputs(paths, raw, reading);
  }
  std::vector<Input> inputs;
  for (const std::string& path : paths) {
    if (const std::optional medium = video::medium_of(path)) {
      require(!video::is_live(medium) || paths.size() == 1, "profile a live source alone");
      inputs.push_back(open_video(path, *medium, options, reading));
    } else {
      std::ranges::move(open_inputs({path}, raw, reading), std::back_inserter(inputs));
    }
  }
  return inputs;
}

}  // namespace foveal::profile
