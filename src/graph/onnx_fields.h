#pragma once

// The fields' numbers in onnx.proto, and the way into a model's bytes.

#include <filesystem>
#include <memory>
#include <string_view>

#include "core/fail.h"
#include "graph/proto.h"
#include "io/bytes.h"
#include "io/files.h"

namespace foveal {

struct InModel {
  enum { ir_version = 1, producer = 2, producer_version = 3, graph = 7, opset = 8 };
  enum { metadata = 14, training = 20, function = 25 };
};
struct InGraph {
  enum { node = 1, initializer = 5, input = 11, output = 12, value_info = 13 };
  enum { annotation = 14, sparse_initializer = 15 };
};
struct InNode {
  enum { input = 1, output = 2, name = 3, type = 4, attribute = 5, domain = 7 };
};
struct InAttribute {
  enum { tensor = 5, graph = 6, tensors = 10, graphs = 11, sparse = 22, sparses = 23 };
};
struct InTensor {
  enum { type = 2, floats = 4, integers = 5, longs = 7, name = 8, raw = 9 };
  enum { external = 13, location = 14 };
};
struct InFunction {
  enum { name = 1, node = 7, domain = 10, attribute = 11 };
};

/// Of branches and loops within each other.
constexpr int kDeepestGraph = 32;

/// Throws `proto::Damaged` unless each message on the way to a weight can be read.
void check_onnx_nesting(std::string_view model);

inline bool is_standard_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Gives `use` the file's bytes, and puts the file's name into its errors.
template <class Use>
auto with_onnx_file(const std::filesystem::path& path, const Use& use) {
  const auto file = std::make_shared<InputFile>(path, ErrorCode::bad_model);
  const proto::Message model(file, text_of(file->whole()));
  try {
    return use(model);
  } catch (const proto::Damaged&) {
    fail(ErrorCode::bad_model, "{}: the file is cut off, or is not an ONNX model", file->name());
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", file->name(), error.what());
  }
}

}  // namespace foveal
