#include "sources/live_reader.h"

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "core/fail.h"
#include "core/stopwatch.h"

namespace foveal::video {
namespace {

/// In seconds. Each pause is twice the one before.
constexpr double kFirstPause = 0.25;
constexpr double kLongestPause = 8;

double seconds_since(Clock::time_point time) { return ms_between(time, Clock::now()) / 1e3; }

}  // namespace

LiveReader::LiveReader(Address address, Medium medium, Options options, const ReadOptions& reading,
                       std::optional<double> patience)
    : address_(std::move(address)),
      medium_(medium),
      options_(std::move(options)),
      reading_(reading),
      patience_(patience) {}

std::optional<std::variant<VideoFrame, Error>> LiveReader::next() {
  for (pause(std::exchange(next_pause_, 0)); !is_stopped(); pause(std::exchange(next_pause_, 0))) {
    try {
      VideoFrame frame = read();
      lost_at_.reset();
      return frame;
    } catch (const Error& error) {
      connection_.reset();
      if (is_stopped()) {
        break;
      }
      const double left = patience_.value_or(first_frame_at_ ? INFINITY : 0) -
                          (lost_at_ ? seconds_since(*lost_at_) : 0);
      if (left <= 0 || (error.code() != ErrorCode::bad_image && error.code() != ErrorCode::busy)) {
        throw;
      }
      pause_ = std::clamp(2 * pause_, kFirstPause, kLongestPause);
      next_pause_ = std::min(pause_, left);
      if (!lost_at_) {
        lost_at_ = Clock::now();
        return error;
      }
    }
  }
  return std::nullopt;
}

VideoFrame LiveReader::read() {
  if (!connection_) {
    offset_.reset();
    connection_ = std::make_unique<Reader>(address_, medium_, options_, reading_);
  }
  std::optional<VideoFrame> frame = connection_->next();
  if (!frame) {
    fail(ErrorCode::bad_image, "the stream ended");
  }
  if (frame->loss.empty()) {
    // A source that fails again soon after each connection keeps its long pauses.
    pause_ = frame->time > kLongestPause ? 0 : pause_;
    if (!offset_) {
      offset_ = first_frame_at_ ? std::max(seconds_since(*first_frame_at_), latest_ + pause_) : 0;
      first_frame_at_ = first_frame_at_.value_or(Clock::now());
    }
    latest_ = frame->time += *offset_;
  }
  return *frame;
}

void LiveReader::pause(double seconds) const {
  const Clock::time_point began = Clock::now();
  while (!is_stopped() && seconds_since(began) < seconds) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace foveal::video
