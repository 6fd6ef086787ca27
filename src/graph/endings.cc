#include "graph/endings.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "core/text.h"

namespace foveal {
namespace {

/// ONNX's and TFLite's names mostly differ only in case and underscores.
bool is_among(const GraphNode& node, std::initializer_list<std::string_view> types) {
  std::string type = lowercase(node.type.substr(node.type.rfind('.') + 1));
  std::erase(type, '_');
  return std::ranges::count(types, type) > 0;
}

bool rearranges(const GraphNode& node) {
  return is_among(node, {"identity", "dropout", "cast", "dequantize", "dequantizelinear", "reshape",
                         "flatten", "transpose", "squeeze", "unsqueeze", "expanddims"});
}

/// Of logits these give logits, and of probabilities probabilities.
bool picks_or_averages(const GraphNode& node) {
  return is_among(node, {"quantize", "quantizelinear", "slice", "stridedslice", "gather",
                         "gathernd", "gatherelements", "depthtospace", "resize", "upsample",
                         "resizebilinear", "resizenearestneighbor", "averagepool", "averagepool2d",
                         "reducemean", "globalaveragepool", "mean", "qlinearglobalaveragepool"});
}

Ending ending_by_type(const GraphNode& node) {
  if (is_among(node, {"conv", "convtranspose", "gemm", "matmul", "batchnormalization", "conv2d",
                      "depthwiseconv2d", "transposeconv", "fullyconnected", "qlinearconv",
                      "qlinearmatmul", "qgemm", "logsoftmax"})) {
    return Ending::linear;
  }
  if (is_among(node, {"sigmoid", "hardsigmoid", "logistic", "qlinearsigmoid"})) {
    return Ending::sigmoid;
  }
  if (is_among(node, {"softmax", "qlinearsoftmax"})) {
    return Ending::softmax;
  }
  return is_among(node, {"argmax", "greater", "greaterorequal", "greaterequal", "less"})
             ? Ending::choice
             : Ending::unknown;
}

class Tracer {
 public:
  explicit Tracer(const Graph& graph)
      : graph_(graph), makers_(graph.tensors.size()), endings_(graph.tensors.size()) {
    // Both formats list a node after those that it reads.
    for (const GraphNode& node : graph.nodes) {
      const Ending ending = ending_of(node);
      for (const int output : node.outputs) {
        makers_[output] = &node;
        endings_[output] = ending;
      }
    }
  }

  [[nodiscard]] OutputOrigin trace(int tensor) const {
    OutputOrigin origin{endings_[tensor], graph_.tensors[before_rearranging(tensor)].quantization};
    std::optional<float> filter;
    for (const GraphNode* node : nodes_before(tensor)) {
      origin.is_ranked |= is_among(*node, {"topk", "topkv2"});
      if (is_among(*node, {"tflitedetectionpostprocess"})) {
        origin.suppression = {node->score_threshold, node->iou_threshold};
      } else if (is_among(*node, {"nonmaxsuppression"})) {
        origin.suppression = {input_value(*node, 4), input_value(*node, 3), input_value(*node, 2)};
      } else if (is_among(*node, {"nonmaxsuppressionv4", "nonmaxsuppressionv5"})) {
        origin.suppression.emplace();
      } else if (is_among(*node, {"nonzero"}) && !node->inputs.empty()) {
        filter = std::max(filter, score_filter(node->inputs[0]));
      }
    }
    if (origin.suppression) {
      origin.suppression->score = std::max(origin.suppression->score, filter);
    }
    return origin;
  }

 private:
  [[nodiscard]] bool is_constant(int tensor) const {
    return graph_.tensors[before_rearranging(tensor)].is_weight;
  }

  [[nodiscard]] Ending ending_of(const GraphNode& node) const {
    if (node.inputs.empty()) {
      return Ending::unknown;
    }
    const Ending first = endings_[node.inputs[0]];
    if (rearranges(node) || picks_or_averages(node)) {
      // A part of a softmax's classes no longer adds up to 1.
      const bool may_drop_classes = is_among(node, {"slice", "stridedslice", "gather"});
      return may_drop_classes && first == Ending::softmax ? Ending::unknown : first;
    }
    const auto are_all = [&](Ending ending) {
      return std::ranges::all_of(node.inputs, [&](int input) { return endings_[input] == ending; });
    };
    if (is_among(node, {"concat", "concatenation"})) {
      return are_all(first) ? first : Ending::unknown;
    }
    if (is_among(node, {"add", "mul", "div"}) && node.inputs.size() == 2) {
      const auto is_logits_with_constant = [&](int logits, int constant) {
        return endings_[node.inputs[logits]] == Ending::linear &&
               is_constant(node.inputs[constant]);
      };
      const bool is_linear = is_logits_with_constant(0, 1) || is_logits_with_constant(1, 0) ||
                             (is_among(node, {"add"}) && are_all(Ending::linear));
      return is_linear ? Ending::linear : Ending::unknown;
    }
    // A layer that smooths or sums probabilities gives no logits.
    const Ending own = ending_by_type(node);
    const bool follows_probabilities = first == Ending::sigmoid || first == Ending::softmax;
    return own == Ending::linear && follows_probabilities ? Ending::unknown : own;
  }

  [[nodiscard]] int before_rearranging(int tensor) const {
    // A damaged file may have a cycle.
    constexpr int kMostSteps = 64;
    for (int step = 0; step < kMostSteps; ++step) {
      const GraphNode* maker = makers_[tensor];
      if (maker == nullptr || maker->inputs.empty() || !rearranges(*maker)) {
        break;
      }
      tensor = maker->inputs[0];
    }
    return tensor;
  }

  [[nodiscard]] std::optional<float> input_value(const GraphNode& node, std::size_t index) const {
    return index < node.inputs.size() ? graph_.tensors[before_rearranging(node.inputs[index])].value
                                      : std::nullopt;
  }

  /// The limit in `scores > limit`, if that is what makes this mask.
  [[nodiscard]] std::optional<float> score_filter(int mask) const {
    const GraphNode* maker = makers_[before_rearranging(mask)];
    if (maker == nullptr || !is_among(*maker, {"greater", "greaterorequal"})) {
      return std::nullopt;
    }
    // Detectors also filter their boxes by size, from a pixel up.
    const std::optional limit = input_value(*maker, 1);
    return limit < 1 ? limit : std::nullopt;
  }

  [[nodiscard]] std::vector<const GraphNode*> nodes_before(int tensor) const {
    std::vector<bool> is_needed(graph_.tensors.size());
    is_needed[tensor] = true;
    std::vector<const GraphNode*> nodes;
    for (std::size_t i = graph_.nodes.size(); i-- > 0;) {
      const GraphNode* node = &graph_.nodes[i];
      if (std::ranges::any_of(node->outputs,
                              [&](int output) -> bool { return is_needed[output]; })) {
        nodes.push_back(node);
        for (const int input : node->inputs) {
          is_needed[input] = true;
        }
      }
    }
    return nodes;
  }

  const Graph& graph_;
  /// For each tensor.
  std::vector<const GraphNode*> makers_;
  std::vector<Ending> endings_;
};

}  // namespace

OutputOrigin trace_output(const Graph& graph, int tensor) { return Tracer(graph).trace(tensor); }

}  // namespace foveal
