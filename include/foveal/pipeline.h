#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "foveal/image.h"
#include "foveal/recipe.h"
#include "foveal/result.h"

#pragma GCC visibility push(default)
namespace foveal {

/// Takes one frame at a time to its result, with all of the recipe's threads.
/// One thread at a time may use a Pipeline.
class Pipeline {
 public:
  /// Loads the model, checks that the recipe fits it, and warms it up.
  explicit Pipeline(const Recipe& recipe);
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  /// The frame is not used after the call. An error leaves the Pipeline fit for the next frame.
  Result run(const ImageView& frame);
  /// Reads the image as the recipe's [input] table says.
  Result run(const std::filesystem::path& image);
  /// A result for each box, such as a detector's, in the whole frame's coordinates. The boxes take
  /// the place of the recipe's region, and go through the model one at a time.
  std::vector<Result> run(const ImageView& frame, std::span<const Box> boxes);

  /// Class names by class; empty if neither the recipe nor the model has any.
  [[nodiscard]] const std::vector<std::string>& labels() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal
#pragma GCC visibility pop
