#pragma once

// What a graph's last operators tell of an output.

#include <optional>

#include "graph/graph.h"

namespace foveal {

/// The last operator that computed an output's values. Later ones only moved, picked or averaged
/// them.
enum class Ending {
  unknown,
  /// A convolution or a dense layer, or the logarithm of a softmax: logits.
  linear,
  sigmoid,
  softmax,
  /// An arg-max or a comparison: class numbers.
  choice,
};

/// What a graph's own non-maximum suppression keeps.
struct Suppression {
  /// Only scores above this.
  std::optional<float> score;
  std::optional<float> iou;
  /// At most so many boxes of a class.
  std::optional<float> most;
};

struct OutputOrigin {
  Ending ending = Ending::unknown;
  /// That of the integers which it was made from, if it was at most rearranged since.
  std::optional<Quantization> quantization;
  /// Set if it depends on one.
  std::optional<Suppression> suppression;
  /// Whether it depends on a choice of the best few.
  bool is_ranked = false;
};

/// `tensor` is an index into the graph's tensors.
OutputOrigin trace_output(const Graph& graph, int tensor);

}  // namespace foveal
