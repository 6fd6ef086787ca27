#pragma once

// Which tensors of an image model to take features from.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bank/bank.h"
#include "foveal/tensor.h"
#include "graph/onnx_document.h"

namespace foveal::teach {

/// The channels and the grid of a tensor, if it is a map or tokens over an input of this size.
std::optional<bank::Layer> as_layer(const Shape& shape, Size input);

/// The first output of each node, with its shape for one image.
struct NodeOutput {
  const OnnxNode* node;
  Shape shape;
};

/// Up to two, the finer first: the ends of the stages of stride 8 and 16. Earlier ones see too
/// little, and later ones have lost what does not tell ImageNet's classes apart. A transformer of
/// one stride gives two of its middle blocks.
std::vector<std::string> choose_layers(std::span<const NodeOutput> nodes, Size input);

}  // namespace foveal::teach
