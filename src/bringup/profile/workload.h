#pragma once

// Feeding an engine with frames, and timing each.

#include <deque>
#include <string>
#include <vector>

#include "api/engine_impl.h"
#include "bringup/progress.h"
#include "io/video/reader.h"

namespace foveal::profile {

struct Input {
  std::string name;
  std::function<Frame(const ReadPlan&)> read;
  bool is_video = false;
  /// Set for a live source, so that the wait for its frame can be told from the work.
  std::function<video::VideoFrame()> await;
};

/// Image files, which are read anew for each frame. With a `raw` format, the first frames of
/// headerless files, which are read once and then lie in memory as a camera's do.
std::vector<Input> open_inputs(const std::vector<std::string>& paths, const std::string& raw,
                               const ReadOptions& options);

/// The same, and videos, each of whose reads decodes its next frame.
std::vector<Input> open_with_videos(const std::vector<Address>& addresses, const std::string& raw,
                                    const ReadOptions& reading, const video::Options& options);

/// The inputs come round in turn, until there were `frames` and `seconds` have passed.
struct Pace {
  std::size_t frames = 1;
  double seconds = 0;
  /// Frames a second. With 0, the engine is kept busy.
  double rate = 0;
  /// Stop only where the inputs start again, so that two runs had the same mix.
  bool whole_passes = false;
  /// If set, it is given the time at which the next frame is due, and may wait so long to end the
  /// run.
  std::function<bool(Clock::time_point)> ends_by;
  /// Ends the run, and leaves out a frame whose reading it interrupts. May be null.
  const std::atomic<bool>* stop = nullptr;

  [[nodiscard]] bool is_stopped() const { return stop != nullptr && *stop; }
};

struct Sample {
  std::size_t input = 0;
  /// With no rate, a frame is due when a stream takes it.
  Clock::time_point due;
  Clock::time_point begin;
  Clock::time_point end;
  Timings ms;
  /// Spent waiting for a live source, and in no other figure.
  double idle_ms = 0;

  [[nodiscard]] double latency_ms() const { return ms_between(due, end); }
};

struct Samples : std::deque<Sample> {
  /// From when the first was due to the last result.
  [[nodiscard]] double wall_ms() const;
};

/// Throws the first error of any frame. `results`, if given, gets each frame's, in order.
Samples drive(EngineImpl& engine, std::span<const Input> inputs, const Pace& pace,
              const Progress& progress = {}, std::vector<Result>* results = nullptr);

/// In milliseconds. A percentile is the smallest value that so many are at or below.
struct Distribution {
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

Distribution distribution(const Samples& samples, const std::function<double(const Sample&)>& ms);

/// Whether an emulator runs any of its models.
bool has_emulated_device(const LoadedRecipe& loaded);

/// Throws `device_missing` if so, since the times would pass for the hardware's.
void require_real_devices(const LoadedRecipe& loaded);

}  // namespace foveal::profile
