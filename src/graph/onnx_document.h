#pragma once

// An ONNX model in parts that can be edited and written again. What Foveal has no use for stays
// in the wire format of graph/proto.h, so nothing of it is lost.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "foveal/tensor.h"

namespace foveal {

struct OnnxAxis {
  /// -1 if it is dynamic.
  std::int64_t length = -1;
  /// Of a dynamic axis; may be empty.
  std::string name;
};

/// A ValueInfoProto: an input, an output, or what is known of another tensor.
struct OnnxValue {
  std::string name;
  /// The other fields.
  std::string rest;

  static OnnxValue tensor(std::string name, DType dtype, const std::vector<OnnxAxis>& axes);

  /// Unset where the file gives no type, or one that Foveal cannot hold.
  [[nodiscard]] std::optional<DType> dtype() const;
  [[nodiscard]] std::optional<std::vector<OnnxAxis>> axes() const;
};

struct OnnxWeight {
  std::string name;
  /// The whole TensorProto, with that name in it.
  std::string message;
  /// Then it is a SparseTensorProto.
  bool is_sparse = false;
};

struct OnnxNode {
  std::string type;
  /// An optional one that is absent is empty.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// The other fields, such as the attributes.
  std::string rest;
  std::string name;
  std::string domain;

  /// Its inputs, and what its branches and loops take from the graph around it.
  [[nodiscard]] std::vector<std::string> reads() const;
};

struct OnnxDocument {
  /// Leaves external weights where they are. A file that is cut off is `bad_model`.
  static OnnxDocument read(const std::filesystem::path& path);

  /// The file that was read, beside which any external weights lie.
  std::filesystem::path source;
  std::int64_t ir_version = 0;
  /// By domain; the standard one is "".
  std::vector<std::pair<std::string, std::int64_t>> opsets;
  std::vector<std::pair<std::string, std::string>> metadata;
  /// FunctionProtos.
  std::vector<std::string> functions;
  /// The model's other fields.
  std::string rest;

  std::vector<OnnxNode> nodes;
  std::vector<OnnxWeight> weights;
  /// Before IR 4, each weight must be listed here too.
  std::vector<OnnxValue> inputs;
  std::vector<OnnxValue> outputs;
  std::vector<OnnxValue> value_infos;
  /// The graph's other fields.
  std::string graph_rest;

  /// Of the standard operators, or 0.
  [[nodiscard]] std::int64_t opset() const;

  /// The model's bytes, which name external weights as `source` does.
  [[nodiscard]] std::string encode() const;

  /// `source` and the files of its external weights: what must not be overwritten.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// Writes the model whole. The external weights that it still has are copied into
  /// `onnx_weights_file(path)`. Refuses to replace any of `files()`.
  void write(const std::filesystem::path& path) const;
};

/// The model's file, and those of its external weights.
std::vector<std::filesystem::path> onnx_files(const std::filesystem::path& model);

/// "a.onnx.data" for "a.onnx".
std::filesystem::path onnx_weights_file(const std::filesystem::path& model);

}  // namespace foveal
