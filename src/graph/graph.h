#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "foveal/tensor.h"

namespace foveal {

struct GraphTensor {
  std::string name;
  /// Unset where the file gives no type, or one that Foveal cannot hold.
  std::optional<DType> dtype;
  /// Unset where the file gives none. A dynamic axis is -1.
  std::optional<Shape> shape;
  /// For the whole tensor; unset if each channel has its own.
  std::optional<Quantization> quantization;
  bool is_weight = false;
  /// Of an ONNX weight that is one number.
  std::optional<float> value;
};

struct GraphNode {
  /// May be empty.
  std::string name;
  /// Such as "Conv", "CONV_2D" or a custom operator's own name.
  std::string type;
  /// Indices into Graph::tensors. An optional input that is absent is left out.
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// For an operator that holds compiled code, its accelerator, such as "Ethos-U".
  std::string compiled_for;
  /// Of TFLite_Detection_PostProcess: its nms_score_threshold and its nms_iou_threshold.
  std::optional<float> score_threshold;
  std::optional<float> iou_threshold;
};

/// What a model file says of itself: the main graph, without the weights' values.
struct Graph {
  /// In the order to show them, such as {"IR", "8"} and {"producer", "pytorch 2.1"}.
  std::vector<std::pair<std::string, std::string>> versions;
  std::map<std::string, std::string, std::less<>> metadata;
  std::vector<GraphTensor> tensors;
  /// In the file's order.
  std::vector<GraphNode> nodes;
  /// Indices into `tensors`, without weights that the file lists as inputs.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

}  // namespace foveal
