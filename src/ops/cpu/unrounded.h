#pragma once

#include "ops/cpu/float_resize.h"
#include "ops/cpu/rows.h"
#include "ops/plan.h"

namespace foveal::ops {

/// One thread's share of a frame that is resized in f32.
class UnroundedWorker {
 public:
  explicit UnroundedWorker(const Plan& plan);

  /// Writes the `part`-th of `parts` equal shares of the tensor's rows.
  void run(const ImageView& frame, const TensorRows& out, int part, int parts);

 private:
  void load(int row, float* samples);
  /// `content` is empty for a row of padding.
  void write(std::span<const float> content, const TensorRows& out, int y);

  const Plan& plan_;
  RowSourcePtr reader_;
  /// Those that are read. With `keep_depth`, each takes two planes.
  int colours_;
  /// Those that are resized: one for a grey frame or a grey tensor.
  int channels_;
  FloatResizer resizer_;
  Lines<std::uint8_t> bytes_;
  /// Planes of a source row or of a tensor's, and then a tensor's packed row.
  Lines<float> planes_;
  Lines<float> packed_;
};

}  // namespace foveal::ops
