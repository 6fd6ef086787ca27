#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <iterator>
#include <tuple>
#include "backends/model_cache.h"
#include "backends/openvino/properties.h"
#include "backends/openvino/runtime.h"
#include "backends/openvino/session.h"
#include "core/fail.h"
#include "core/text.h"
#include "graph/onnx.h"
#include "graph/onnx_document.h"
#include "graph/openvino_ir.h"
#include "io/files.h"

namespace foveal::openvino {
namespace {

namespace fs = std::filesystem;

Owned read_ir(const fs::path& path) {
  if (read_text(path, ErrorCode::bad_model).find("</net>") == std::string::npos) {
    fail(ErrorCode::bad_model, "the file is cut off, or is not a model in OpenVINO's IR");
  }
  const std::vector files = ir_files(path);
  if (files.size() == 1) {
    fail(ErrorCode::bad_model, "its weights are missing: there is no {}.bin beside it",
         path.stem().string());
  }
  return create(api().ov_model_free, api().ov_core_read_model, core(), path.c_str(),
                files[1].c_str());
}

/// OpenVINO finds external weights only for a model that it reads from its file.
Owned read_onnx(const fs::path& path, std::span<const std::string> extra_outputs) {
  if (onnx_files(path).size() > 1) {
    require(extra_outputs.empty(),
            "OpenVINO cannot expose the layers of a model with external weights");
    return create(api().ov_model_free, api().ov_core_read_model, core(), path.c_str(), nullptr);
  }
  const std::string bytes = extra_outputs.empty() ? OnnxDocument::read(path).encode()
                                                  : instrument_onnx(path, extra_outputs);
  return create(api().ov_model_free, api().ov_core_read_model_from_memory_buffer, core(),
                bytes.data(), bytes.size(), nullptr);
}

Owned compile(const void* model, const std::string& device, const Properties& properties) {
  std::array<const char*, 2 * kMostProperties> words{};
  std::size_t count = 0;
  for (const auto& [key, value] : properties) {
    words[count++] = key.c_str();
    words[count++] = value.c_str();
  }
  void* compiled = nullptr;
  check(std::apply(
      [&](auto... each) {
        return api().ov_core_compile_model(core(), model, device.c_str(), count, &compiled,
                                           each...);
      },
      words));
  return {compiled, api().ov_compiled_model_free};
}

/// For a CPU, compiling takes hardly longer than reading the result.
std::optional<ModelCache> cache_for(const fs::path& path, const std::string& device,
                                    const Properties& properties, const RunOptions& options) {
  const ModelCache::Key key{path, "openvino",
                            fmt::format("{} {} {}", version(), device, properties)};
  if (!options.extra_outputs.empty()) {
    return std::nullopt;
  }
  for (const auto& [option, value] : options.options) {
    if (lowercase(option) == "cache_dir") {
      return ModelCache::below(value, option, key);
    }
  }
  return device == "CPU" ? std::nullopt : ModelCache::by_default(key);
}

Shape shape_at(const void* port) {
  PartialShape told{};
  check(api().ov_port_get_partial_shape(port, &told));
  Shape shape;
  for (std::int64_t i = 0; told.rank.least == told.rank.most && i < told.rank.least; ++i) {
    shape.push_back(told.axes[i].least == told.axes[i].most ? told.axes[i].least : -1);
  }
  api().ov_partial_shape_free(&told);
  return shape;
}

/// A tensor may have several names in OpenVINO, or none, so those in `names` come first.
template <class Count, class Port>
std::vector<TensorInfo> list_ports(const void* compiled, Count count_of, Port port_at,
                                   const std::vector<std::string>& names, std::string_view kind) {
  std::size_t count = 0;
  check(count_of(compiled, &count));
  std::vector<TensorInfo> tensors(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Owned port = create(api().ov_output_const_port_free, port_at, compiled, i);
    try {
      tensors[i].name =
          names.size() == count ? names[i] : text_from(api().ov_port_get_any_name, port.get());
    } catch (const Error&) {
      tensors[i].name = fmt::format("{}{}", kind, i);
    }
    Type type = Type::f32;
    check(api().ov_port_get_element_type(port.get(), &type));
    const std::optional dtype = dtype_of(type);
    if (!dtype) {
      fail(ErrorCode::bad_model, "'{}' has OpenVINO's element type {}, which Foveal cannot hold",
           tensors[i].name, static_cast<int>(type));
    }
    tensors[i].dtype = *dtype;
    tensors[i].shape = shape_at(port.get());
  }
  return tensors;
}

std::vector<std::string> names_of(const Graph& graph, std::span<const int> tensors) {
  std::vector<std::string> names;
  std::ranges::transform(tensors, std::back_inserter(names),
                         [&](int tensor) { return graph.tensors[tensor].name; });
  return names;
}

/// Runs `step`, and gives a failure of the runtime in it this code and these first words.
template <class Step>
void blaming(ErrorCode code, const std::string& words, Step step) {
  try {
    step();
  } catch (const Error& error) {
    fail(error.code() == ErrorCode::runtime_failed ? code : error.code(), "{}: {}", words,
         error.what());
  }
}

class OpenVinoModel final : public Model {
 public:
  OpenVinoModel(const fs::path& path, RunOptions options) : options_(std::move(options)) {
    const std::string device = find_device(options_);
    Properties properties = properties_for(device, options_);
    options_.device = options_.device.empty() ? "cpu" : options_.device;
    const bool is_onnx = detect_model_format(path) == ModelFormat::onnx;
    const Graph graph = is_onnx ? read_onnx_graph(path) : Graph{.metadata = read_ir_metadata(path)};
    const std::string cannot = fmt::format("{}: OpenVINO {} cannot", path.string(), version());

    Owned model{nullptr, nullptr};
    blaming(ErrorCode::bad_model, cannot + " read it",
            [&] { model = is_onnx ? read_onnx(path, options_.extra_outputs) : read_ir(path); });
    const std::optional cache = cache_for(path, device, properties, options_);
    if (cache) {
      properties["CACHE_DIR"] = cache->folder();
    }
    // What another device cannot take is for a fallback.
    blaming(device == "CPU" ? ErrorCode::bad_model : ErrorCode::device_missing,
            fmt::format("{} compile it for its {}", cannot, device), [&] {
              const auto work = [&] { compiled_ = compile(model.get(), device, properties); };
              cache ? cache->use(work, "cache") : work();
            });
    describe(graph);
  }

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "openvino"; }
  [[nodiscard]] std::string device() const override { return options_.device; }
  [[nodiscard]] std::vector<PlacedNode> placement() const override { return placement_; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    return open_request(compiled_.get(), info_, options_);
  }

 private:
  void describe(const Graph& graph) {
    std::vector<std::string> outputs = names_of(graph, graph.outputs);
    std::ranges::copy(options_.extra_outputs, std::back_inserter(outputs));
    info_ = {.inputs = list_ports(compiled_.get(), api().ov_compiled_model_inputs_size,
                                  api().ov_compiled_model_input_by_index,
                                  names_of(graph, graph.inputs), "input"),
             .outputs = list_ports(compiled_.get(), api().ov_compiled_model_outputs_size,
                                   api().ov_compiled_model_output_by_index, outputs, "output"),
             .metadata = graph.metadata};
    // One device compiles the whole graph, or fails.
    for (int i = 0; options_.record_placement && i < std::ssize(graph.nodes); ++i) {
      placement_.push_back({.name = graph.nodes[i].name,
                            .index = i,
                            .type = graph.nodes[i].type,
                            .provider = "openvino",
                            .device = options_.device,
                            .partition = 0});
    }
  }

  RunOptions options_;
  Owned compiled_{nullptr, nullptr};
  ModelInfo info_;
  std::vector<PlacedNode> placement_;
};

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  return std::make_unique<OpenVinoModel>(path, options);
}

/// Each precision of each device that this box has.
std::vector<RunKeys> variants(const fs::path& /*model*/) {
  std::vector<RunKeys> found;
  for (const std::string kind : {"cpu", "gpu", "npu"}) {
    try {
      const std::string device = find_device({.device = kind});
      for (const Precision precision : {Precision::bf16, Precision::f16, Precision::f32}) {
        if (has_precision(device, precision) && (kind != "cpu" || precision != Precision::f32)) {
          found.push_back({{"run.device", kind}, {"run.precision", std::string(name(precision))}});
        }
      }
    } catch (const Error&) {
      continue;
    }
  }
  return found;
}

}  // namespace

const Backend& backend() {
  static const Backend instance{.name = "openvino",
                                .formats = {ModelFormat::onnx, ModelFormat::openvino},
                                .library = library_spec(),
                                .version = [] { return version(); },
                                .load = load,
                                .variants = variants,
                                .narrows = true};
  return instance;
}

}  // namespace foveal::openvino
