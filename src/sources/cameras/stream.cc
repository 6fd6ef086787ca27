// An RTSP or V4L2 camera, which runs by itself. A trigger picks one of its frames.

#include <cmath>
#include <thread>
#include <utility>

#include "core/fail.h"
#include "sources/cameras/camera.h"

namespace foveal {
namespace {

class Stream final : public Camera {
 public:
  Stream(const SourceSettings& source, SourceOptions options)
      : options_(std::move(options)),
        input_(list_inputs({source.address}, false, {}).all.front()),
        delay_ms_(source.delay_ms),
        frames_(open_source(input_, options_)) {
    if (const std::optional first = Stream::next(); first && first->failure && !first->is_outage &&
                                                    first->failure->code() != ErrorCode::dropped) {
      throw Error(*first->failure);
    }
  }

  std::optional<Shot> next() override {
    std::optional item = frames_->next();
    if (!item) {
      // It has failed in a way that its reader does not try to mend.
      std::this_thread::sleep_for(options_.is_stopped() ? kTick / 10 : 10 * kTick);
      frames_ = open_source(input_, options_);
      return std::nullopt;
    }
    if (!item->failure) {
      set_fault("");
    } else if (item->is_outage || item->failure->code() != ErrorCode::dropped) {
      set_fault(item->failure->what());
    }
    return Shot{*std::move(item)};
  }

  Clock::duration idle() override {
    latest_ = next();
    return {};
  }

  Shot take(const Trigger& trigger) override {
    // The trigger may have come while `idle` waited for this one.
    std::optional shot = std::exchange(latest_, std::nullopt);
    const Clock::time_point earliest = after(trigger.at, delay_ms_);
    while (!shot || shot->options.arrived < earliest) {
      if (Clock::now() > trigger.due || options_.is_stopped()) {
        fail(ErrorCode::timeout, "no frame came in time");
      }
      if (const std::string why = fault(); !why.empty()) {
        throw Error(ErrorCode::bad_image, why);
      }
      shot = next();
      // The next sound frame may come much later, and show another part.
      if (shot && shot->failure) {
        break;
      }
    }
    return *std::move(shot);
  }

 private:
  const SourceOptions options_;
  const InputSpec input_;
  const double delay_ms_;
  std::unique_ptr<Source> frames_;
  std::optional<Shot> latest_;
};

}  // namespace

std::unique_ptr<Camera> open_stream(const SourceSettings& source, SourceOptions options) {
  options.reconnect = INFINITY;
  for (const Entry& option : source.features) {
    const auto* text = std::get_if<std::string>(&option.items.front());
    options.video.ffmpeg.emplace_back(
        fmt::format("{}={}", last_word(option.key), text != nullptr ? *text : option.text));
  }
  video::validate(options.video);
  return std::make_unique<Stream>(source, std::move(options));
}

}  // namespace foveal
