#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "graph/graph.h"

namespace foveal {

/// Needs no runtime, and no file of external weights. A file that is cut off is `bad_model`.
///
/// A tensor has the quantisation of the DequantizeLinear that reads it or the QuantizeLinear that
/// writes it. A node's inputs include what its branches and loops take from the main graph.
Graph read_onnx_graph(const std::filesystem::path& path);

/// The model with these tensors as further outputs, and with each node of its main graph named by
/// its index, since a file's names may be empty or the same.
std::string instrument_onnx(const std::filesystem::path& path,
                            std::span<const std::string> outputs);

/// Among those outputs, stands for a tensor's shape, which costs no memory.
std::string shape_output(std::string_view tensor);

/// The index in an instrumented node's name, to which a runtime may have added.
std::optional<int> instrumented_index(std::string_view name);

/// From a value of TensorProto.DataType.
std::optional<DType> onnx_dtype(std::int64_t code);
int onnx_code(DType dtype);

}  // namespace foveal
