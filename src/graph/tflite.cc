#include "graph/tflite.h"

#include <flatbuffers/flexbuffers.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/fail.h"
#include "core/memory.h"
#include "graph/appended_zip.h"
#include "graph/flat_table.h"
#include "graph/tflite_operators.h"
#include "io/files.h"

namespace foveal {
namespace {

// The ids of the fields that we read, from TFLite's schema.
// clang-format off
struct ModelField {
  enum { version = 0, codes = 1, subgraphs = 2, description = 3, buffers = 4, metadata = 6,
         signatures = 7 };
};
struct SubgraphField { enum { tensors = 0, inputs = 1, outputs = 2, operators = 3 }; };
struct TensorField {
  enum { shape = 0, type = 1, buffer = 2, name = 3, quantization = 4,
         signature = 7, has_rank = 8, external_buffer = 10 };
};
struct QuantizationField { enum { scales = 2, zero_points = 3 }; };
struct OperatorField { enum { code = 0, inputs = 1, outputs = 2, custom_options = 5 }; };
struct CodeField { enum { short_builtin = 0, custom = 1, builtin = 3 }; };
struct BufferField { enum { data = 0, offset = 1, size = 2 }; };
struct EntryField { enum { name = 0, buffer = 1 }; };

// And from the schema of TFLite metadata.
struct NotesField {
  enum { name = 0, description = 1, version = 2, subgraphs = 3, author = 4, license = 5 };
};
struct SubgraphNotesField { enum { inputs = 2, outputs = 3 }; };
struct TensorNotesField { enum { steps = 4, files = 6 }; };
struct StepField { enum { kind = 0, options = 1 }; };
struct NormalizationField { enum { mean = 0, std = 1 }; };
struct FileField { enum { name = 0, kind = 2 }; };
// clang-format on

constexpr int kCustomOperator = 32;
constexpr int kNormalizationStep = 1;
constexpr int kAxisLabelsFile = 2;
constexpr int kValueLabelsFile = 3;

std::optional<DType> dtype_of(int type) {
  switch (type) {
    case 0: return DType::f32;
    case 1: return DType::f16;
    case 2: return DType::i32;
    case 3: return DType::u8;
    case 4: return DType::i64;
    case 6: return DType::boolean;
    case 7: return DType::i16;
    case 9: return DType::i8;
    case 10: return DType::f64;
    case 16: return DType::u16;
    default: return std::nullopt;
  }
}

std::string_view accelerator_of(std::string_view custom_operator) {
  if (custom_operator == "ethos-u") {
    return "Ethos-U";
  }
  if (custom_operator == "edgetpu-custom-op") {
    return "Edge TPU";
  }
  return custom_operator == "NeutronGraph" ? "Neutron" : "";
}

std::string operator_name(const FlatTable& code) {
  // Codes were one byte until they passed 127.
  const int builtin = std::max<int>(code.number<std::int8_t>(CodeField::short_builtin),
                                    code.number<std::int32_t>(CodeField::builtin));
  if (builtin == kCustomOperator) {
    return std::string(code.text(CodeField::custom));
  }
  std::string_view names = kTfliteOperators;
  for (int i = 0; i < builtin && !names.empty(); ++i) {
    names.remove_prefix(names.find(' ') + 1);
  }
  return builtin < 0 || names.empty() ? fmt::format("BUILTIN_{}", builtin)
                                      : std::string(names.substr(0, names.find(' ')));
}

template <class T>
const T& item(const std::vector<T>& items, std::size_t index) {
  FlatTable::check(index < items.size());
  return items[index];
}

std::vector<Bytes> read_buffers(const FlatTable& model, Bytes file) {
  std::vector<Bytes> buffers;
  for (const FlatTable& buffer : model.tables(ModelField::buffers)) {
    const auto offset = buffer.number<std::uint64_t>(BufferField::offset);
    const auto size = buffer.number<std::uint64_t>(BufferField::size);
    // An offset of 1 is a placeholder.
    const bool lies_behind = offset > 1;
    FlatTable::check(!lies_behind || (offset <= file.size() && size <= file.size() - offset));
    buffers.push_back(lies_behind ? file.subspan(offset, size) : buffer.bytes(BufferField::data));
  }
  return buffers;
}

std::optional<Shape> read_shape(const FlatTable& tensor, bool is_weight) {
  std::vector axes = tensor.numbers<std::int32_t>(TensorField::signature);
  if (axes.empty()) {
    axes = tensor.numbers<std::int32_t>(TensorField::shape);
  }
  FlatTable::check(std::ranges::all_of(axes, [](int axis) { return axis >= -1; }));
  // Older converters write no axes both for a scalar and for a shape that they do not know.
  if (axes.empty() && !is_weight && tensor.number<std::uint8_t>(TensorField::has_rank) == 0) {
    return std::nullopt;
  }
  return Shape(axes.begin(), axes.end());
}

std::optional<Quantization> read_quantization(const FlatTable& tensor) {
  const std::optional table = tensor.table(TensorField::quantization);
  if (!table) {
    return std::nullopt;
  }
  const std::vector scales = table->numbers<float>(QuantizationField::scales);
  const std::vector zero_points = table->numbers<std::int64_t>(QuantizationField::zero_points);
  if (scales.size() != 1 || scales[0] == 0) {
    return std::nullopt;
  }
  const std::int64_t zero_point = zero_points.empty() ? 0 : zero_points[0];
  FlatTable::check(std::isfinite(scales[0]) && std::in_range<int>(zero_point));
  return Quantization{scales[0], static_cast<int>(zero_point)};
}

GraphTensor read_tensor(const FlatTable& tensor, const std::vector<Bytes>& buffers) {
  const auto buffer = tensor.number<std::uint32_t>(TensorField::buffer);
  const bool is_weight = (buffer != 0 && !item(buffers, buffer).empty()) ||
                         tensor.number<std::uint32_t>(TensorField::external_buffer) != 0;
  const std::optional dtype = dtype_of(tensor.number<std::int8_t>(TensorField::type));
  // Some converters leave a scale on a float tensor, where it means nothing.
  const bool is_float = dtype == DType::f32 || dtype == DType::f16 || dtype == DType::f64;
  return {.name = std::string(tensor.text(TensorField::name)),
          .dtype = dtype,
          .shape = read_shape(tensor, is_weight),
          .quantization = is_float ? std::nullopt : read_quantization(tensor),
          .is_weight = is_weight};
}

void read_thresholds(Bytes stored, GraphNode& node) {
  const std::vector aligned(stored.begin(), stored.end());
  // With it, values that share their bytes are verified once.
  std::vector<std::uint8_t> seen;
  if (!flexbuffers::VerifyBuffer(aligned.data(), aligned.size(), &seen)) {
    return;
  }
  const flexbuffers::Map options = flexbuffers::GetRoot(aligned).AsMap();
  const auto number = [&](const char* key) {
    return options[key].IsNumeric() ? std::optional(options[key].AsFloat()) : std::nullopt;
  };
  node.score_threshold = number("nms_score_threshold");
  node.iou_threshold = number("nms_iou_threshold");
}

void read_main_graph(const FlatTable& model, const std::vector<Bytes>& buffers, Graph& graph) {
  const FlatTable main = item(model.tables(ModelField::subgraphs), 0);
  for (const FlatTable& tensor : main.tables(SubgraphField::tensors)) {
    graph.tensors.push_back(read_tensor(tensor, buffers));
  }
  const auto indices = [&](const FlatTable& table, int field) {
    std::vector list = table.numbers<int>(field);
    std::erase(list, -1);
    FlatTable::check(
        std::ranges::all_of(list, [&](std::size_t index) { return index < graph.tensors.size(); }));
    return list;
  };
  graph.inputs = indices(main, SubgraphField::inputs);
  graph.outputs = indices(main, SubgraphField::outputs);

  std::vector<std::string> types;
  std::ranges::transform(model.tables(ModelField::codes), std::back_inserter(types), operator_name);
  for (const FlatTable& node : main.tables(SubgraphField::operators)) {
    const std::string& type = item(types, node.number<std::uint32_t>(OperatorField::code));
    node.charge(type.size());
    graph.nodes.push_back({.type = type,
                           .inputs = indices(node, OperatorField::inputs),
                           .outputs = indices(node, OperatorField::outputs),
                           .compiled_for = std::string(accelerator_of(type))});
    if (type == "TFLite_Detection_PostProcess") {
      node.charge(node.bytes(OperatorField::custom_options).size());
      read_thresholds(node.bytes(OperatorField::custom_options), graph.nodes.back());
    }
  }
}

void read_normalization(const FlatTable& input, Graph& graph) {
  for (const FlatTable& step : input.tables(TensorNotesField::steps)) {
    const std::optional options = step.table(StepField::options);
    if (options && step.number<std::uint8_t>(StepField::kind) == kNormalizationStep) {
      const auto list = [&](int field) {
        return fmt::format("{}", options->numbers<float>(field));
      };
      graph.metadata.emplace("mean", list(NormalizationField::mean));
      graph.metadata.emplace("std", list(NormalizationField::std));
    }
  }
}

/// Reads TFLite metadata, and returns the names of the outputs' label files.
std::vector<std::string> read_notes(Bytes bytes, Graph& graph) {
  const std::vector aligned(bytes.begin(), bytes.end());
  FlatTable::Buffer buffer(aligned);
  const FlatTable notes = buffer.root();
  for (const auto& [key, field] : {std::pair("name", NotesField::name),
                                   {"description", NotesField::description},
                                   {"version", NotesField::version},
                                   {"author", NotesField::author},
                                   {"license", NotesField::license}}) {
    if (!notes.text(field).empty()) {
      graph.metadata[key] = notes.text(field);
    }
  }
  const std::vector subgraphs = notes.tables(NotesField::subgraphs);
  if (subgraphs.empty()) {
    return {};
  }
  for (const FlatTable& input : subgraphs[0].tables(SubgraphNotesField::inputs)) {
    read_normalization(input, graph);
  }
  std::vector<std::string> label_files;
  for (const FlatTable& output : subgraphs[0].tables(SubgraphNotesField::outputs)) {
    for (const FlatTable& file : output.tables(TensorNotesField::files)) {
      const auto kind = file.number<std::uint8_t>(FileField::kind);
      if (kind == kAxisLabelsFile || kind == kValueLabelsFile) {
        label_files.emplace_back(file.text(FileField::name));
      }
    }
  }
  return label_files;
}

/// An entry's text, which may be padded with zeros. Empty if it is binary.
std::string_view as_text(Bytes bytes) {
  const std::string_view text = text_of(bytes).substr(0, text_of(bytes).find_last_not_of('\0') + 1);
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\n'; };
  return std::ranges::any_of(text, is_control) ? "" : text;
}

/// Ultralytics appends a file with the entries that it gives an ONNX model.
void read_ultralytics_notes(Bytes file, Graph& graph) {
  const std::optional text = read_appended_member(file, std::array{std::string("metadata.json")});
  if (!text) {
    return;
  }
  // Writing a value recurses, so its depth is limited.
  constexpr int kDeepest = 8;
  const auto notes = nlohmann::json::parse(
      *text, [](int depth, auto /*event*/, auto& /*value*/) { return depth < kDeepest; }, false);
  if (!notes.is_object()) {
    fail(ErrorCode::bad_model, "its metadata.json is no JSON object");
  }
  for (const auto& [key, value] : notes.items()) {
    graph.metadata[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

void read_metadata(const FlatTable& model, const std::vector<Bytes>& buffers, Bytes file,
                   Graph& graph) {
  std::vector<std::string> label_files;
  for (const FlatTable& entry : model.tables(ModelField::metadata)) {
    const std::string name(entry.text(EntryField::name));
    const Bytes value = item(buffers, entry.number<std::uint32_t>(EntryField::buffer));
    entry.charge(value.size());
    const std::string_view text = as_text(value);
    if (name == "TFLITE_METADATA") {
      label_files = read_notes(value, graph);
    } else if (!text.empty() && name == "min_runtime_version") {
      graph.versions.emplace_back("oldest runtime", text);
    } else if (!text.empty()) {
      graph.metadata[name] = text;
    }
  }
  read_ultralytics_notes(file, graph);
  if (const std::optional labels = read_appended_member(file, label_files)) {
    graph.metadata["labels"] = *labels;
  }
}

Graph read_graph(Bytes file) {
  FlatTable::check(file.size() >= 8 && text_of(file.subspan(4, 4)) == "TFL3");
  FlatTable::Buffer buffer(file);
  const FlatTable model = buffer.root();
  Graph graph;
  graph.versions.emplace_back("schema",
                              std::to_string(model.number<std::uint32_t>(ModelField::version)));
  if (const std::string_view producer = model.text(ModelField::description); !producer.empty()) {
    graph.versions.emplace_back("producer", producer);
  }
  const std::vector<Bytes> buffers = read_buffers(model, file);
  read_main_graph(model, buffers, graph);
  read_metadata(model, buffers, file, graph);
  return graph;
}

int tensor_index(const Graph& graph, const std::string& name) {
  for (int i = 0; i < std::ssize(graph.tensors); ++i) {
    if (graph.tensors[i].name == name || name == fmt::format("#{}", i)) {
      return i;
    }
  }
  fail(ErrorCode::bad_argument, "it has no tensor '{}'", name);
}

/// A copy of a FlatBuffer. Offsets point forward, so a field's new value can go behind all else,
/// and nothing moves.
class FlatCopy {
 public:
  explicit FlatCopy(Bytes file) : file_(file), bytes_(file.begin(), file.end()) {}

  /// Makes a field of the original point to a new vector or string of `count` elements.
  void replace(const std::uint8_t* field, std::size_t count, Bytes elements) {
    FlatTable::check(field != nullptr);
    const std::size_t from = field - file_.data();
    const auto to = round_up<std::size_t>(bytes_.size(), 4);
    // A string ends in a zero.
    bytes_.resize(to + 4 + elements.size() + 1);
    if (bytes_.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) {
      fail(ErrorCode::bad_model, "the layers of a TFLite file of 2 GB or more cannot be exposed");
    }
    flatbuffers::WriteScalar<std::uint32_t>(&bytes_[from], to - from);
    flatbuffers::WriteScalar<std::uint32_t>(&bytes_[to], count);
    std::ranges::copy(elements, &bytes_[to + 4]);
  }

  /// Ends it with an empty ZIP archive, since one of labels is no longer last and would seem
  /// damaged.
  std::vector<std::uint8_t> finish() {
    constexpr std::array<std::uint8_t, 22> kEmptyArchive{'P', 'K', 5, 6};
    bytes_.insert(bytes_.end(), kEmptyArchive.begin(), kEmptyArchive.end());
    return std::move(bytes_);
  }

 private:
  Bytes file_;
  std::vector<std::uint8_t> bytes_;
};

bool is_same_node(const GraphNode& a, const GraphNode& b) {
  return a.type == b.type && a.inputs == b.inputs && a.outputs == b.outputs;
}

std::vector<std::uint8_t> with_outputs(Bytes file, std::span<const std::string> names) {
  const Graph graph = read_graph(file);
  FlatTable::Buffer buffer(file);
  const FlatTable model = buffer.root();
  const FlatTable main = item(model.tables(ModelField::subgraphs), 0);
  const std::vector<FlatTable> tensors = main.tables(SubgraphField::tensors);
  FlatCopy copy(file);
  std::vector<std::int32_t> outputs = graph.outputs;
  for (const std::string& name : names) {
    const int index = outputs.emplace_back(tensor_index(graph, name));
    // LiteRT finds outputs by their names, which must therefore differ.
    const std::uint8_t* field = tensors[index].address(TensorField::name);
    if (field != nullptr && graph.tensors[index].name != name) {
      copy.replace(field, name.size(), bytes_of(name));
    }
  }
  copy.replace(main.address(SubgraphField::outputs), outputs.size(),
               {reinterpret_cast<const std::uint8_t*>(outputs.data()), 4 * outputs.size()});
  // They list the outputs too. With none, a runtime makes one of the main graph.
  if (!model.tables(ModelField::signatures).empty()) {
    copy.replace(model.address(ModelField::signatures), 0, {});
  }
  std::vector<std::uint8_t> changed = copy.finish();
  // In a damaged file, a field that was replaced may have shared its bytes with another.
  const Graph seen = read_graph(changed);
  FlatTable::check(seen.outputs == outputs && seen.inputs == graph.inputs &&
                   std::ranges::equal(seen.nodes, graph.nodes, is_same_node));
  return changed;
}

template <class Use>
auto with_flatbuffer(const std::filesystem::path& path, const Use& use) {
  InputFile file(path, ErrorCode::bad_model);
  const Bytes bytes = file.whole();
  try {
    return use(bytes);
  } catch (const FlatTable::Damaged&) {
    fail(ErrorCode::bad_model, "{}: the file is cut off or damaged, or is not a TFLite model",
         file.name());
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", file.name(), error.what());
  }
}

}  // namespace

Graph read_tflite_graph(const std::filesystem::path& path) {
  return with_flatbuffer(path, read_graph);
}

std::vector<std::uint8_t> instrument_tflite(const std::filesystem::path& path,
                                            std::span<const std::string> outputs) {
  return with_flatbuffer(path, [&](Bytes file) { return with_outputs(file, outputs); });
}

}  // namespace foveal
