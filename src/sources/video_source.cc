// A video file or a camera.

#include <cmath>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "core/errors.h"
#include "core/fail.h"
#include "sources/live_reader.h"
#include "sources/source.h"

namespace foveal {
namespace {

class VideoSource final : public Source {
 public:
  VideoSource(const InputSpec& input, video::Medium medium, const SourceOptions& options)
      : name_(input.shown()), options_(options) {
    if (video::is_live(medium)) {
      live_.emplace(input.address, medium, options.video, options.reading, options.reconnect);
    } else {
      file_.emplace(input.address, medium, options.video, options.reading);
    }
  }

  std::optional<SourceItem> next() override {
    if (items_.empty() && !has_ended_ && options_.takes_frame(count_)) {
      const std::optional error = error_of([this] { read(); });
      has_ended_ = items_.empty();
      // The stop interrupts a read.
      if (error && !options_.is_stopped()) {
        add({name_, count_}).failure = error;
      }
    }
    if (items_.empty()) {
      return std::nullopt;
    }
    SourceItem first = std::move(items_.front());
    items_.pop_front();
    return first;
  }

 private:
  /// A camera's frames have the recipe's deadline, give way to newer ones, and wait for no other's.
  SourceItem& add(Origin origin) {
    if (!live_) {
      return items_.emplace_back(SourceItem{stored_request(std::move(origin))});
    }
    return items_.emplace_back(SourceItem{{.origin = std::move(origin),
                                           .options = {.when_full = WhenFull::drop_oldest},
                                           .sequence = name_}});
  }

  void read() {
    std::optional<std::variant<video::VideoFrame, Error>> got;
    if (live_) {
      got = live_->next();
    } else if (file_) {
      got = file_->next();
    }
    if (const auto* outage = got ? std::get_if<Error>(&*got) : nullptr) {
      SourceItem& item = add({name_});
      item.failure = *outage;
      item.is_outage = true;
    } else if (got && std::get<0>(*got).time < options_.seconds.value_or(INFINITY)) {
      add_frame(std::get<0>(*got));
    }
  }

  void add_frame(const video::VideoFrame& frame) {
    // A part of a file that cannot be run is NG, and without verdicts a warning.
    if (!frame.left_out.empty()) {
      const Error unjudged(ErrorCode::bad_image, fmt::format("{}: {}", name_, frame.left_out));
      if (options_.reading.is_judged) {
        add({name_}).failure = unjudged;
      } else {
        warn(unjudged.what());
      }
    }
    SourceItem& item = add({name_, count_++});
    if (!frame.loss.empty()) {
      item.failure = Error(ErrorCode::dropped, frame.loss);
      return;
    }
    item.origin.time = frame.time;
    item.options.arrived = live_ ? std::optional(frame.arrived) : std::nullopt;
    item.read = [frame](const ReadPlan&) {
      Frame upright = frame.upright();
      upright.read_ms = frame.ms;
      return upright;
    };
  }

  std::string name_;
  const SourceOptions& options_;
  /// One of these is set.
  std::optional<video::LiveReader> live_;
  std::optional<video::Reader> file_;
  std::deque<SourceItem> items_;
  std::size_t count_ = 0;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<Source> open_video_source(const InputSpec& input, video::Medium medium,
                                          const SourceOptions& options) {
  return std::make_unique<VideoSource>(input, medium, options);
}

}  // namespace foveal
