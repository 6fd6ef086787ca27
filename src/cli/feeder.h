#pragma once

#include <functional>
#include <optional>

#include "cli/report.h"
#include "cli/run_inputs.h"
#include "engine/ordered_engine.h"
#include "io/raw.h"
#include "io/video/reader.h"

namespace foveal::cli {

struct FeedOptions {
  std::optional<RawFormat> raw;
  video::Options video;
  /// For each input that has many frames. With 0, there is no limit.
  int frames = 0;
  std::optional<double> seconds;
  /// As LiveReader's patience.
  std::optional<double> reconnect;
};

/// Turns the inputs of `foveal run` into jobs, whose files go to a Saver and whose outcomes go to a
/// Reporter. Those two must outlive the engine.
class Feeder {
 public:
  Feeder(OrderedEngine& engine, Saver& saver, Reporter& reporter, FeedOptions options);

  /// Files one after another. Live sources all at once, until each has reached a limit or has
  /// given up, or until the stop is requested.
  void feed(const RunInputs& inputs);

 private:
  /// An input's name in results, and that of its saved files.
  struct Names {
    std::string source;
    std::string files;
  };

  Names claim_names(const RunInput& input, bool has_frames = true);
  [[nodiscard]] bool takes_frame(std::size_t number) const;
  void feed_images(const RunInput& input);
  void feed_raw(const RunInput& input, const Names& names, const RawFormat& format);
  void feed_video(const RunInput& input, const Names& names, video::Medium medium);
  void feed_live(const RunInputs& inputs);
  /// Until the end, a limit or an error, which is reported in its turn.
  void feed_frames(const Names& names, bool is_live,
                   const std::function<std::optional<video::VideoFrame>()>& next);
  /// A part of a video file that cannot be run is NG, and without verdicts a warning.
  void tell_of_unjudged(const std::string& video, const std::string& what);

  /// `read_ms` were spent on the frame before it became a job. A live frame has `arrived`.
  void submit(Source source, const Names& names, decltype(Job::read) read, double read_ms = 0,
              std::optional<Clock::time_point> arrived = {});
  /// In its turn among the outcomes.
  void report(const Source& source, const Error& error);

  OrderedEngine& engine_;
  Saver& saver_;
  Reporter& reporter_;
  FeedOptions options_;
  ReadOptions reading_;
};

}  // namespace foveal::cli
