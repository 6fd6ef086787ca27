#pragma once

#include <vector>

#include "foveal/ops.h"
#include "ops/color_plan.h"
#include "ops/orientation.h"

namespace foveal::ops {

/// Throws `bad_argument` if the step's operator would.
void validate_step(const Step& step);

inline Element element_of(const Step& step) {
  return {step.size == Size{} ? Element().size : step.size};
}

inline Size size_after(const Step& step, Size before) {
  return step.op == Step::Op::warp && step.size != Size{} ? step.size : before;
}

/// Takes a frame's region upright, in the model's channels, and then through the options' steps.
/// Unlike the rest of the preprocessor, this keeps a whole image after each.
class StepRunner {
 public:
  StepRunner(const PreprocessOptions& options, const ImageSpec& frame, Rect region, int threads);

  [[nodiscard]] const Image& output() const { return images_.back(); }
  ImageView run(const ImageView& frame);

 private:
  std::vector<Step> steps_;
  Orientation orientation_;
  GrayWeights gray_;
  Work work_;
  /// The first step's input, and each step's output.
  std::vector<Image> images_;
};

}  // namespace foveal::ops
