#include "graph/compiled_model.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "io/files.h"

namespace foveal {
namespace {

/// A model's bytes. Whatever lies beyond their end shows that the file is cut off.
class Container {
 public:
  explicit Container(const std::filesystem::path& path)
      : file_(path, ErrorCode::bad_model), bytes_(file_.whole()) {}

  /// Throws unless parts of these sizes fit into the file one after the other.
  void require_parts(std::initializer_list<std::uint64_t> sizes) const {
    std::uint64_t total = 0;
    for (const std::uint64_t size : sizes) {
      total += std::min(size, std::numeric_limits<std::uint64_t>::max() - total);
    }
    if (total > bytes_.size()) {
      fail(ErrorCode::bad_model, "{} is cut off: it has {} bytes, and needs at least {}",
           file_.name(), bytes_.size(), total);
    }
  }

  [[nodiscard]] std::string_view text(std::uint64_t offset, std::uint64_t size) const {
    require_parts({offset, size});
    return {reinterpret_cast<const char*>(bytes_.data() + offset), static_cast<std::size_t>(size)};
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::size_t size,
                                     std::endian order = std::endian::little) const {
    const std::string_view digits = text(offset, size);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i) {
      value = value << 8 |
              static_cast<std::uint8_t>(digits[order == std::endian::big ? i : size - 1 - i]);
    }
    return value;
  }

 private:
  InputFile file_;
  std::span<const std::uint8_t> bytes_;
};

/// Of a size or an index. Anything else throws the library's type_error, where `get` would convert.
std::int64_t count_of(const nlohmann::json& number) {
  return std::min<std::uint64_t>(number.get_ref<const std::uint64_t&>(),
                                 std::numeric_limits<std::int64_t>::max());
}

GraphTensor rknn_tensor(const nlohmann::json& tensor) {
  const std::map<std::string, DType> types{{"int8", DType::i8},     {"uint8", DType::u8},
                                           {"int16", DType::i16},   {"int32", DType::i32},
                                           {"float16", DType::f16}, {"float32", DType::f32}};
  const auto type = types.find(tensor.at("dtype").value("vx_type", ""));
  Shape shape;
  std::ranges::transform(tensor.at("size"), std::back_inserter(shape), count_of);
  return {tensor.at("url"), type == types.end() ? std::nullopt : std::optional(type->second),
          shape};
}

/// The runtime does not need the description, so one that differs gives what could be read of it.
CompiledModel describe_rknn(std::string_view text) {
  CompiledModel model;
  try {
    const auto json = nlohmann::json::parse(text);
    model.chip = json.at("target_platform").at(0);
    model.compiler_version = json.at("version");
    Graph graph;
    std::map<std::size_t, int> indices;
    for (const nlohmann::json& end : json.at("graph")) {
      const std::size_t id = count_of(end.at("right_tensor_id"));
      if (indices.emplace(id, graph.tensors.size()).second) {
        graph.tensors.push_back(rknn_tensor(json.at("norm_tensor").at(id)));
      }
      (end.at("left") == "input" ? graph.inputs : graph.outputs).push_back(indices[id]);
    }
    model.interface = std::move(graph);
    return model;
  } catch (const nlohmann::json::exception&) {
    return model;
  }
}

/// The mark, a version and the graph's size; the graph; then a description's size and its JSON.
CompiledModel read_rknn(const Container& file) {
  const std::uint64_t header = file.number(8, 8) > 1 ? 64 : 24;
  const std::uint64_t graph = file.number(16, 8);
  file.require_parts({header, graph, 8});
  return describe_rknn(file.text(header + graph + 8, file.number(header + graph, 8)));
}

/// The header has 256 bytes. Newer compilers give the rest's size in 64 bits instead of 32.
void check_om(const Container& file) {
  const std::uint64_t wide_size = file.number(184, 8);
  file.require_parts({256, wide_size != 0 ? wide_size : file.number(76, 4)});
}

/// A header, the graph, and from version 1 on the weights. The runtime judges later versions.
void check_hef(const Container& file) {
  constexpr std::endian kBig = std::endian::big;
  const std::uint64_t graph = file.number(8, 4, kBig);
  switch (file.number(4, 4, kBig)) {
    case 0: return file.require_parts({32, graph});
    case 1: return file.require_parts({28, graph, file.number(16, 8, kBig)});
    case 2: return file.require_parts({44, graph, file.number(20, 8, kBig)});
    case 3: return file.require_parts({56, graph, file.number(20, 8, kBig)});
    default: return file.require_parts({graph});
  }
}

/// Only a program with segments has the extended header, and only a long one has their size.
void check_pte(const Container& file) {
  if (file.text(8, 4) == "eh00") {
    file.require_parts({file.number(16, 8)});
    file.require_parts({file.number(24, 8), file.number(12, 4) >= 32 ? file.number(32, 8) : 0});
  }
}

}  // namespace

CompiledModel read_compiled_model(const std::filesystem::path& path, ModelFormat format) {
  const Container file(path);
  switch (format) {
    case ModelFormat::rknn: return read_rknn(file);
    case ModelFormat::ascend: check_om(file); break;
    case ModelFormat::hailo: check_hef(file); break;
    case ModelFormat::executorch: check_pte(file); break;
    case ModelFormat::onnx:
    case ModelFormat::openvino:
    case ModelFormat::tflite: break;
  }
  return {};
}

}  // namespace foveal
