#pragma once

// An ONNX model in parts that can be read, edited and written again. The parts share the file's
// bytes, so no weight is copied. What Foveal has no use for stays there, and is written from there.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "foveal/tensor.h"
#include "graph/proto.h"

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
  proto::Message message;
  /// Then it is a SparseTensorProto.
  bool is_sparse = false;
};

struct OnnxDocument;

struct OnnxNode {
  std::string type;
  /// An optional one that is absent is empty.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// A NodeProto, for the fields that have no member here, such as the attributes.
  proto::Message rest;
  std::string name;
  std::string domain;

  /// Its branches and loops' bodies.
  [[nodiscard]] std::vector<OnnxDocument> subgraphs() const;
  /// What those take from the graph around it.
  [[nodiscard]] std::vector<std::string> captures() const;
  /// Its inputs and its captures.
  [[nodiscard]] std::vector<std::string> reads() const;
};

struct OnnxFunction {
  std::string domain;
  std::string name;
  std::vector<OnnxNode> nodes;
  /// The whole FunctionProto, which is what is written.
  proto::Message message;
};

struct OnnxDocument {
  /// Leaves external weights where they are. A file that is cut off is `bad_model`.
  static OnnxDocument read(const std::filesystem::path& path);
  /// For `with_onnx_file`: damage is `proto::Damaged`, and within a part it shows only on use.
  static OnnxDocument parse(const proto::Message& model);

  /// The file that was read, beside which any external weights lie.
  std::filesystem::path source;
  std::int64_t ir_version = 0;
  /// By domain; the standard one is "".
  std::vector<std::pair<std::string, std::int64_t>> opsets;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::vector<OnnxFunction> functions;
  /// A ModelProto, for the fields that have no member here.
  proto::Message rest;

  std::vector<OnnxNode> nodes;
  std::vector<OnnxWeight> weights;
  /// Before IR 4, each weight must be listed here too.
  std::vector<OnnxValue> inputs;
  std::vector<OnnxValue> outputs;
  std::vector<OnnxValue> value_infos;
  /// Likewise a GraphProto.
  proto::Message graph_rest;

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
