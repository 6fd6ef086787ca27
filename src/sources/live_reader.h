#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <variant>

#include "foveal/error.h"
#include "io/video/reader.h"

namespace foveal::video {

/// Reads a live source across its outages. Times go on from one connection to the next.
class LiveReader {
 public:
  /// It tries to connect for `patience` seconds at a time. With none it tries for ever, but only
  /// once until the source has given a frame.
  LiveReader(Address address, Medium medium, Options options, const ReadOptions& reading,
             std::optional<double> patience);

  /// A frame, or the error with which an outage begins. Nothing once the options' `stop` is set.
  /// Throws when it gives up.
  std::optional<std::variant<VideoFrame, Error>> next();

 private:
  [[nodiscard]] bool is_stopped() const { return options_.stop != nullptr && *options_.stop; }
  VideoFrame read();
  void pause(double seconds) const;

  Address address_;
  Medium medium_;
  Options options_;
  ReadOptions reading_;
  std::optional<double> patience_;

  std::unique_ptr<Reader> connection_;
  std::optional<std::chrono::steady_clock::time_point> first_frame_at_;
  /// The time of this connection's first frame, and of the latest frame.
  std::optional<double> offset_;
  double latest_ = 0;
  /// When the present outage began.
  std::optional<std::chrono::steady_clock::time_point> lost_at_;
  /// The backoff, and how long to pause before the next try.
  double pause_ = 0;
  double next_pause_ = 0;
};

}  // namespace foveal::video
