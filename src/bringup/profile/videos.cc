// Videos as the inputs of a workload.

#include <algorithm>
#include <mutex>

#include "bringup/profile/workload.h"
#include "core/fail.h"
#include "io/video/medium.h"

namespace foveal::profile {
namespace {

/// A video that starts again where it ends, for any thread.
class Loop {
 public:
  Loop(Address address, video::Medium medium, video::Options options, ReadOptions reading)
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
  Address address_;
  video::Medium medium_;
  video::Options options_;
  ReadOptions reading_;
  std::mutex mutex_;
  std::unique_ptr<video::Reader> reader_;
};

Input open_video(const Address& address, video::Medium medium, const video::Options& options,
                 const ReadOptions& reading) {
  const auto loop = std::make_shared<Loop>(address, medium, options, reading);
  Input input{address.shown(), [loop](const ReadPlan&) { return loop->next().upright(); }, true};
  if (video::is_live(medium)) {
    input.await = [loop] { return loop->next(); };
  }
  return input;
}

}  // namespace

std::vector<Input> open_with_videos(const std::vector<Address>& addresses, const std::string& raw,
                                    const ReadOptions& reading, const video::Options& options) {
  video::validate(options);
  const auto is_video = [](const Address& address) {
    return video::medium_of(address).has_value();
  };
  if (std::ranges::none_of(addresses, is_video) || !raw.empty()) {
    std::ranges::for_each(addresses, require_no_secret);
    std::vector<std::string> paths(addresses.size());
    std::ranges::transform(addresses, paths.begin(), &Address::shown);
    return open_inputs(paths, raw, reading);
  }
  std::vector<Input> inputs;
  for (const Address& address : addresses) {
    if (const std::optional medium = video::medium_of(address)) {
      require(!video::is_live(medium) || addresses.size() == 1, "profile a live source alone");
      inputs.push_back(open_video(address, *medium, options, reading));
    } else {
      std::ranges::move(open_inputs({address.shown()}, raw, reading), std::back_inserter(inputs));
    }
  }
  return inputs;
}

}  // namespace foveal::profile
