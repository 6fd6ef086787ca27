#include "foveal/pipeline.h"

#include "core/cpus.h"
#include "core/stopwatch.h"
#include "pipeline/stream.h"

namespace foveal {

struct Pipeline::State {
  explicit State(const Recipe& from) : recipe(from, 1), stream(recipe) {}

  LoadedRecipe recipe;
  Stream stream;
};

Pipeline::Pipeline(const Recipe& recipe) : state_(std::make_unique<State>(recipe)) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&&) noexcept = default;
Pipeline::~Pipeline() = default;

Result Pipeline::run(const ImageView& frame) {
  return state_->stream.run(with_depth(frame, state_->recipe.settings));
}

Result Pipeline::run(const std::filesystem::path& image) {
  const Pinning pinning(state_->recipe.settings.pinned_cpus);
  Stopwatch stopwatch;
  const Frame frame = read_frame(image, state_->recipe.settings);
  const double read_ms = stopwatch.lap();
  Result result = state_->stream.run(frame);
  result.ms.read = read_ms;
  return result;
}

std::vector<Result> Pipeline::run(const ImageView& frame, std::span<const Box> boxes) {
  const ImageView checked = with_depth(frame, state_->recipe.settings);
  std::vector<Result> results;
  results.reserve(boxes.size());
  for (const Box& box : boxes) {
    results.push_back(state_->stream.run(checked, &box));
  }
  return results;
}

const std::vector<std::string>& Pipeline::labels() const { return state_->recipe.settings.labels; }

}  // namespace foveal
