#pragma once

#include <memory>
#include <string>

#include "bringup/teach/teach.h"
#include "foveal/io.h"
#include "line/loaded_recipe.h"

namespace foveal::teach {

/// A taught recipe as a line would run it, without its fallbacks.
class Inspector {
 public:
  explicit Inspector(const Recipe& recipe)
      : loaded_(open_model(Recipe(Recipe::Keys{recipe.keys().main}), 1)),
        executor_(make_executor(loaded_, {.warms_up = false})) {}

  [[nodiscard]] double threshold() const { return loaded_.resolved.decoding.reporting.threshold; }

  [[nodiscard]] ScoredImage judge(const std::string& path) const {
    const Result result = loaded_.run_and_judge(*executor_, read(path));
    const double score = result.anomaly.value_or(Anomaly{1}).score;
    return {path, score, false, result.verdict ? result.verdict->ok : score <= threshold()};
  }

  [[nodiscard]] Image drawing(const std::string& path) const {
    const Frame frame = read(path);
    return draw(frame.full(), executor_->run_one(frame));
  }

 private:
  [[nodiscard]] Frame read(const std::string& path) const {
    return read_frame(path, loaded_.resolved.reading);
  }

  LoadedRecipe loaded_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace foveal::teach
