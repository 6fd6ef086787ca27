#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "foveal/description.h"
#include "foveal/image.h"
#include "foveal/recipe.h"
#include "foveal/result.h"
#include "foveal/video.h"

#pragma GCC visibility push(default)
namespace foveal {

/// Takes a frame to its result on the caller's thread, with all of the recipe's threads.
///
/// It is thread-safe. Callers share the model, and as many run at once as the box's thread budget
/// allows beside `run.threads`, or as `run.streams` says. The others wait.
class Pipeline {
 public:
  /// Loads the model, checks that the recipe fits it, and warms it up.
  explicit Pipeline(const Recipe& recipe);
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  /// The frame is not used after the call. An error leaves the Pipeline fit for the next frame.
  Result run(const ImageView& frame);
  /// With [track], each `origin.source` has tracks and totals of its own. Its frames must come in
  /// their order, and a gap in their numbers counts as lost frames.
  Result run(const VideoFrame& frame);
  /// Reads the image as the recipe's [input] table says.
  Result run(const std::filesystem::path& image);
  /// A result for each box, such as a detector's, in the whole frame's coordinates. The boxes take
  /// the place of the recipe's region, and go through the model in batches of `run.batch`.
  std::vector<Result> run(const ImageView& frame, std::span<const Box> boxes);

  /// A result for each frame, in batches of `run.batch`. An error in one fails the call. `origins`
  /// has one for each frame, or none.
  std::vector<Result> run_batch(std::span<const Frame> frames,
                                std::span<const Origin> origins = {});

  /// With [track], ends one source, or all, and gives the parts that were still in view.
  std::vector<SourceEnd> finish(const std::optional<std::string>& source = {});

  [[nodiscard]] const Description& description() const;
  [[nodiscard]] const std::vector<std::string>& labels() const { return description().labels; }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal
#pragma GCC visibility pop
