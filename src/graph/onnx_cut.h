#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/onnx_document.h"

namespace foveal {

/// A tensor that the first part gives and the second takes.
struct CutTensor {
  /// At the cut. An input or an output of the whole model has another name there.
  std::string name;
  /// In the whole model.
  std::string original;
};

struct OnnxCut {
  /// The first part's outputs and the second's first inputs are `crossing`, and have no types yet.
  OnnxDocument first;
  OnnxDocument second;
  std::vector<CutTensor> crossing;
};

/// The first part takes all of the model's inputs and has what the tensors `at` are made from. The
/// second gives all of its outputs. Each has the weights, constants and functions that it needs.
///
/// Whatever else the second part needs of the first crosses too. A cut next to a QuantizeLinear or
/// a DequantizeLinear moves between the two, so that each part's operators stay quantised.
///
/// A name that is no tensor, or a cut that leaves a part empty, is `bad_argument`.
OnnxCut cut_onnx(const OnnxDocument& whole, std::span<const std::string> at);

/// The part of a model that makes these tensors, which are its outputs and have no types yet. It
/// keeps only the inputs that it reads.
OnnxDocument onnx_up_to(const OnnxDocument& whole, std::span<const std::string> outputs);

}  // namespace foveal
