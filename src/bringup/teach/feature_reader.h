#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bank/features.h"
#include "pipeline/executors/model_runner.h"

namespace foveal::teach {

/// The features of one image, or of one of its tiles.
struct Pass {
  /// Its place among the paths.
  std::size_t image = 0;
  /// How many passes that image has.
  std::size_t tiles = 1;
  bank::Features features;
};

/// Runs images through a taught recipe's backbone on all of its streams, and keeps none.
class FeatureReader {
 public:
  /// The recipe need have no bank. `layers` must outlive this.
  FeatureReader(const Recipe& recipe, std::span<const bank::Layer> layers);

  [[nodiscard]] const Resolved& resolved() const { return resolved_; }
  [[nodiscard]] int threads() const { return resolved_.run.threads; }
  [[nodiscard]] std::size_t streams() const { return runners_.size(); }

  /// Gives `use` up to `streams` passes at a time, in their order and on the caller's thread. Then
  /// it calls `done` for each image that is complete.
  void read(std::span<const std::string> paths,
            const std::function<void(std::span<const Pass>)>& use,
            const std::function<void()>& done);

  bank::Features read_witness(const bank::Witness& witness);

 private:
  std::span<const bank::Layer> layers_;
  LoadedModel loaded_;
  /// With the recipe's tiles.
  Resolved resolved_;
  std::deque<ModelRunner> runners_;
};

}  // namespace foveal::teach
