#pragma once

// Where a pipeline's time goes.

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bringup/profile/workload.h"
#include "foveal/recipe.h"
#include "pipeline/loaded_model.h"
#include "recipe/entry.h"
#include "sensors/readings.h"

namespace foveal::profile {

struct Options {
  /// Images, folders and videos, or headerless files of the format `raw`.
  std::vector<Address> inputs;
  std::string raw;
  /// Frames a second. With 0, each starts as soon as a stream is free.
  double rate = 0;
  /// For the latency's p99, in milliseconds.
  std::optional<double> budget;
  /// It runs until both are reached. With neither, that is 100 frames within 5 to 20 seconds.
  int frames = 0;
  std::optional<double> seconds;
  /// A .json file for Perfetto, if any.
  std::string trace;
  /// Its `stop` ends the timing of any input early, with a report on the frames so far.
  video::Options video;
};

struct Stage {
  std::string_view name;
  Distribution ms;
  /// Of all stages' time.
  double share = 0;
};

/// The operators of one type, or one operator.
struct OperatorTime {
  std::string name;
  std::string type;
  std::string provider;
  /// For each frame.
  double count = 0;
  double ms = 0;
  /// Of all operators' time.
  double share = 0;
};

/// One of a recipe's [[stage]] tables.
struct Part {
  std::string model;
  std::string backend;
  std::string device;
  /// Its share of "infer": the mean for each frame.
  double ms = 0;
};

/// One of a recipe's [[then]] tables.
struct LaterTime {
  std::string name;
  std::string backend;
  std::string device;
  /// The means for each frame. Its time is within the stages'.
  double crops = 0;
  double ms = 0;
};

struct Report {
  Options options;
  bool has_video = false;
  bool is_live = false;
  /// Before all the frames were timed. It then has no readings and no operators, and does not pass.
  bool was_stopped = false;
  std::string backend;
  std::string device;
  std::string preprocess_device;
  int threads = 0;
  int streams = 0;
  int batch = 0;

  /// Neither is in any other figure.
  double load_ms = 0;
  double first_run_ms = 0;

  Samples samples;
  /// Read, preprocess, copy, infer and decode. On a GPU, preprocess is upload, kernel and download.
  std::vector<Stage> stages;
  /// Empty for a whole model.
  std::vector<Part> parts;
  std::vector<LaterTime> later;
  /// From when a frame was due to when a stream took it, and to its result.
  Distribution wait;
  Distribution latency;
  /// The share of the streams' wall time that the stages add up to.
  double accounted = 0;
  /// The share of the wall time in which no stream ran the model.
  double model_idle = 0;
  /// The model's median among the frames that warmed it up, one straight after the other.
  double tight_infer_ms = 0;
  std::int64_t peak_bytes = 0;
  /// Taken straight after the timed frames, while further ones kept the box at work.
  sensors::Readings readings;

  /// The slowest first, from a run of their own. Empty where the runtime does not tell.
  std::vector<OperatorTime> types;
  /// Those that the runtime names.
  std::vector<OperatorTime> operators;

  /// A stage, or "wait".
  std::string bottleneck;
  std::vector<std::string> advice;

  [[nodiscard]] double frames_a_second() const { return samples.size() * 1e3 / samples.wall_ms(); }
  /// The budget, or else the time between two paced frames.
  [[nodiscard]] std::optional<double> deadline_ms() const;
  /// The frames that missed it.
  [[nodiscard]] std::size_t late() const;
  /// The frames a second that the streams could bear, by the time that each of these took.
  [[nodiscard]] double capacity() const { return frames_a_second() / accounted; }
  /// Otherwise the queue grows for ever, however short it was in this run.
  [[nodiscard]] bool keeps_up() const { return options.rate <= capacity(); }
  [[nodiscard]] bool keeps_budget() const {
    return latency.p99 <= options.budget.value_or(latency.p99);
  }
  [[nodiscard]] bool passes() const { return !was_stopped && keeps_up() && keeps_budget(); }
};

/// Throws `bad_argument` for options that make no sense.
void validate(const Options& options);

/// Has one frame in flight, as a Pipeline does, unless the recipe sets `run.streams`.
Report profile(const Recipe& recipe, const Options& options, const Progress& progress = {});

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

// For this folder's own use.

/// Sets the bottleneck and the advice.
void advise(Report& report, const Resolved& resolved);

/// Chrome's trace event format: a track for each stream's `spans`, and each frame's way.
std::string to_trace(const Samples& samples, std::span<const Input> inputs,
                     const std::vector<std::vector<Span>>& spans);

}  // namespace foveal::profile
