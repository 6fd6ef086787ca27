#pragma once

// How a tensor gets from one stage to a later one. A compiler may have renamed it, quantised it,
// moved its channels or padded its rows.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/stages/stages.h"

namespace foveal {

/// Where one input of a stage comes from.
struct StageLink {
  std::size_t stage = 0;
  std::size_t output = 0;
  /// Never `automatic`.
  Transpose transpose = Transpose::none;
  /// The input's, if it differs from the output's by axes of length 1.
  std::optional<Shape> shape;
  /// Set where the elements are converted and are quantised on that side.
  std::optional<Quantization> from;
  std::optional<Quantization> to;
};

struct LoadedStage : ModelStage {
  std::unique_ptr<Model> loaded;
  /// Its own outputs, under the names that later stages know.
  std::vector<TensorInfo> gives;
  /// For each input. The first stage has none.
  std::vector<StageLink> links;
};

/// Finds each input of `taker` among the earlier stages' outputs: by its name, or else as the only
/// output of the stage before that fits. What is missing or open is `bad_recipe`.
std::vector<StageLink> link_stage(std::span<const LoadedStage> earlier, const LoadedStage& taker);

/// The axes of a shape, or their strides, in the order that they have afterwards.
Shape transposed(Shape axes, Transpose transpose);

/// One session's scratch memory, which grows to the largest tensor.
class Handover {
 public:
  void copy(TensorView output, const StageLink& link, Session& taker, std::size_t input);

 private:
  TensorView packed(const TensorView& tensor);
  void* converted(const TensorView& tensor, DType dtype, std::optional<Quantization> quantization);

  /// Of 8 bytes, so that any element is aligned.
  std::vector<std::int64_t> packed_;
  std::vector<std::int64_t> converted_;
  std::vector<float> values_;
};

}  // namespace foveal
