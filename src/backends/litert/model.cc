#include <algorithm>
#include <cstdlib>
#include <utility>

#include "backends/litert/gpu.h"
#include "backends/litert/runtime.h"
#include "backends/stream_capture.h"
#include "backends/tflite/interpreted.h"
#include "backends/tflite/runtime.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/tflite.h"

namespace foveal::litert {
namespace {

namespace fs = std::filesystem;

/// What all of a model's interpreters are made from.
struct Source {
  /// Null on the CPU.
  std::unique_ptr<Gpu> gpu;
  Owned<c::Environment> environment;
  Owned<c::Model> model;
  /// The one that runs the main graph.
  std::size_t signature = 0;
  int threads = 1;
  bool optimize = true;
  bool timed = false;
};

c::ElementType element_type(DType dtype) {
  switch (dtype) {
    case DType::f16: return c::f16;
    case DType::f64: return c::f64;
    case DType::u8: return c::u8;
    case DType::i8: return c::i8;
    case DType::u16: return c::u16;
    case DType::i16: return c::i16;
    case DType::i32: return c::i32;
    case DType::i64: return c::i64;
    case DType::boolean: return c::boolean;
    case DType::f32: break;
  }
  return c::f32;
}

std::span<const std::int32_t> axes_of(const c::Layout& layout) {
  return std::span(layout.dimensions).first(layout.rank);
}

/// Memory of ours that the runtime reads and writes in place.
struct Buffers {
  explicit Buffers(const std::vector<TensorInfo>& infos)
      : tensors(infos), memory(infos.size()), handles(infos.size()), views(infos.size()) {
    for (const TensorInfo& tensor : tensors) {
      if (tensor.shape.size() > c::kMaxRank) {
        fail(ErrorCode::bad_model, "'{}' is {}, and LiteRT takes up to {} axes", tensor.name,
             describe(tensor.shape), c::kMaxRank);
      }
    }
  }
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() {
    for (std::size_t i = 0; i < handles.size(); ++i) {
      unbind(i);
    }
  }

  void unbind(std::size_t index) {
    const Owned<c::TensorBuffer> released(std::exchange(handles[index], nullptr));
    views[index] = {};
  }

  void bind(std::size_t index, const Shape& shape) {
    const DType dtype = tensors[index].dtype;
    const std::size_t size = element_count(shape) * size_of(dtype);
    c::TensorType type{element_type(dtype), {.rank = static_cast<unsigned>(shape.size())}};
    std::ranges::copy(shape, type.layout.dimensions.begin());
    unbind(index);
    memory[index] = tflite::allocate_zeros(size);
    handles[index] = get<c::TensorBuffer*>(api().CreateTensorBufferFromHostMemory, &type,
                                           memory[index].get(), size, nullptr);
    views[index] = tflite::view_of(memory[index].get(), tensors[index], shape);
  }

  const std::vector<TensorInfo>& tensors;
  std::vector<std::shared_ptr<void>> memory;
  std::vector<c::TensorBuffer*> handles;
  std::vector<TensorView> views;
};

class CompiledInterpreter final : public tflite::Interpreter {
 public:
  CompiledInterpreter(const Source& source, const ModelInfo& info)
      : gpu_(source.gpu.get()),
        signature_(source.signature),
        inputs_(info.inputs),
        outputs_(info.outputs),
        layouts_(info.outputs.size()) {
    const auto turn = take_turn();
    std::string printed;
    compiled_ = compile_with(source, c::kReportToBuffer, printed);
    if (gpu_ != nullptr) {
      gpu_->note(printed);
      if (!compiled_ && !gpu_->has_adapter()) {
        fail_without_adapter(printed);
      }
    }
    if (!compiled_) {
      // The buffer went with the failed model, so only a second try can give the reason.
      printed.clear();
      compile_with(source, c::kReportToStderr, printed);
      fail(ErrorCode::bad_model, "LiteRT {} cannot load the model: {}", version(),
           tflite::as_one_line(printed));
    }
    if (source.timed) {
      profiler_ = get<c::Profiler*>(api().CompiledModelGetProfiler, compiled_.get());
      check(api().StartProfiler(profiler_));
    }
  }

  ~CompiledInterpreter() override {
    const auto turn = take_turn();
    compiled_.reset();
  }

  const TensorView& input(std::size_t index, const Shape& shape) override {
    if (inputs_.handles[index] == nullptr || inputs_.views[index].shape != shape) {
      const auto turn = take_turn();
      inputs_.unbind(index);
      resize(index, shape);
      inputs_.bind(index, shape);
    }
    return inputs_.views[index];
  }

  std::span<const TensorView> run() override {
    const auto turn = take_turn();
    if (api().RunCompiledModel(compiled_.get(), signature_, inputs_.handles.size(),
                               inputs_.handles.data(), outputs_.handles.size(),
                               outputs_.handles.data()) != c::kOk) {
      fail(ErrorCode::runtime_failed, "LiteRT failed: {}{}", take_log(), kSizeHint);
    }
    // An output whose size depends on values may have turned out smaller than its buffer.
    check(read_layouts(false));
    for (std::size_t i = 0; i < layouts_.size(); ++i) {
      TensorView& view = outputs_.views[i];
      if (const auto axes = axes_of(layouts_[i]); !std::ranges::equal(axes, view.shape)) {
        view = tflite::view_of(view.data, outputs_.tensors[i], {axes.begin(), axes.end()});
      }
    }
    return outputs_.views;
  }

  std::vector<PlacedNode> operator_times() override {
    check(api().StopProfiler(profiler_));
    std::vector<c::Event> events(get<int>(api().GetNumProfilerEvents, profiler_));
    check(api().GetProfilerEvents(profiler_, events.size(), events.data()));
    std::vector<PlacedNode> nodes;
    for (const c::Event& event : events) {
      // A GPU's partition spans its kernels, which are events too, and look like XNNPACK's.
      if (event.kind == c::kOperatorEvent && !is_gpu_partition(event.tag)) {
        nodes.push_back(
            {.type = event.tag, .provider = "litert", .microseconds = event.microseconds});
      } else if (event.kind == c::kDelegatedEvent) {
        nodes.push_back({.type = event.tag,
                         .provider = std::string(gpu_ != nullptr ? "" : tflite::kXnnpack),
                         .microseconds = event.microseconds});
      }
    }
    return nodes;
  }

  [[nodiscard]] std::span<const TensorView> outputs() const override { return outputs_.views; }
  [[nodiscard]] std::vector<tflite::Partition> partitions() const override {
    std::vector<tflite::Partition> partitions = observer_.partitions();
    for (tflite::Partition& partition : partitions) {
      if (gpu_ != nullptr && partition.provider != tflite::kXnnpack) {
        partition.provider = lowercase(partition.provider);
        partition.device = gpu_->device();
      }
    }
    return partitions;
  }

 private:
  static constexpr std::string_view kSizeHint =
      "; if an output's size depends on values, use the backend tflite";

  [[nodiscard]] bool is_gpu_partition(std::string_view kernel) const {
    return gpu_ != nullptr &&
           std::ranges::count(observer_.partitions(), kernel, &tflite::Partition::provider) > 0;
  }

  [[nodiscard]] std::unique_lock<std::mutex> take_turn() const {
    return gpu_ != nullptr ? gpu_->take_turn() : std::unique_lock<std::mutex>();
  }

  Owned<c::CompiledModel> compile_with(const Source& source, int reporter, std::string& printed) {
    const StreamCapture capture(StreamCapture::Stream::error, printed);
    const Owned<c::Options> options =
        create_options(source.threads, source.optimize, reporter, source.timed,
                       gpu_ != nullptr ? gpu_->settings() : "");
    return compile(source.environment.get(), source.model.get(), options.get(),
                   observer_.delegate());
  }

  std::string take_log() {
    char* text = nullptr;
    api().CompiledModelGetErrorMessages(compiled_.get(), &text);
    const std::unique_ptr<char, c::Free*> owned(text, std::free);
    api().CompiledModelClearErrors(compiled_.get());
    return tflite::as_one_line(text != nullptr ? text : "");
  }

  c::Status read_layouts(bool allocate) {
    return api().GetCompiledModelOutputTensorLayouts(compiled_.get(), signature_, layouts_.size(),
                                                     layouts_.data(), allocate);
  }

  void resize(std::size_t index, const Shape& shape) {
    const std::vector<int> axes(shape.begin(), shape.end());
    const bool is_fixed = shape == inputs_.tensors[index].shape;
    if ((!is_fixed && api().CompiledModelResizeInputTensor(compiled_.get(), signature_, index,
                                                           axes.data(), axes.size()) != c::kOk) ||
        read_layouts(true) != c::kOk) {
      fail(is_fixed ? ErrorCode::bad_model : ErrorCode::runtime_failed,
           "LiteRT cannot prepare for an input of {}: {}", describe(shape), take_log());
    }
    for (std::size_t i = 0; i < layouts_.size(); ++i) {
      outputs_.bind(i, {axes_of(layouts_[i]).begin(), axes_of(layouts_[i]).end()});
    }
  }

  Gpu* gpu_;
  std::size_t signature_;
  // The compiled model uses these until it is gone.
  Buffers inputs_;
  Buffers outputs_;
  tflite::PlanObserver observer_;
  std::vector<c::Layout> layouts_;
  Owned<c::CompiledModel> compiled_;
  c::Profiler* profiler_ = nullptr;
};

/// The operator that makes an output's size depend on values, or null. LiteRT wants each output's
/// buffer before it runs, and corrupts the heap if that proves too small.
const GraphNode* find_sizing_by_values(const Graph& graph) {
  constexpr std::array<std::string_view, 6> kCounting = {"WHERE",
                                                         "UNIQUE",
                                                         "NON_MAX_SUPPRESSION_V4",
                                                         "NON_MAX_SUPPRESSION_V5",
                                                         "SEGMENT_SUM",
                                                         "UNSORTED_SEGMENT_SUM"};
  const bool may_grow = std::ranges::any_of(graph.outputs, [&](int index) {
    const std::optional<Shape>& shape = graph.tensors[index].shape;
    return shape && std::ranges::count(*shape, -1) > 0;
  });
  const auto node = std::ranges::find_first_of(graph.nodes, kCounting, {}, &GraphNode::type);
  return may_grow && node != graph.nodes.end() ? &*node : nullptr;
}

void require_no_delegate(const Graph& graph, const RunOptions& options) {
  if (const GraphNode* node = tflite::find_compiled(graph)) {
    fail(ErrorCode::device_missing,
         "the model was compiled for the {} (operator '{}'), and the backend litert runs on "
         "the CPU and the GPU alone; use the backend tflite",
         node->compiled_for, node->type);
  }
  if (wants_gpu(options)) {
    return;
  }
  if (tflite::wants_delegate(options)) {
    fail(ErrorCode::device_missing,
         "the backend litert runs on the CPU and the GPU alone; for {}, use the backend tflite",
         options.providers.empty() ? "the device " + options.device : "a delegate");
  }
  if (!options.options.empty()) {
    fail(ErrorCode::bad_recipe,
         "the backend litert takes no options on the CPU, but run.options has '{}'",
         options.options.begin()->first);
  }
}

std::size_t main_signature(c::Model* model, const fs::path& path) {
  const auto* main = get<c::Subgraph*>(api().GetModelSubgraph, model, 0);
  for (std::size_t i = 0; i < get<std::size_t>(api().GetNumModelSignatures, model); ++i) {
    auto* signature = get<c::Signature*>(api().GetModelSignature, model, i);
    if (get<c::Subgraph*>(api().GetSignatureSubgraph, signature) == main) {
      return i;
    }
  }
  fail(ErrorCode::bad_model, "{}: no signature runs the main graph; use the backend tflite",
       path.string());
}

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  tflite::refuse_custom_ops(options);
  Graph graph = read_tflite_graph(path);
  require_no_delegate(graph, options);
  if (const GraphNode* node = find_sizing_by_values(graph)) {
    fail(ErrorCode::bad_model,
         "{}: after its {}, an output's size depends on values, which the backend litert cannot "
         "allow for; use the backend tflite",
         path.string(), node->type);
  }
  const auto source = std::make_shared<Source>();
  source->threads = tflite::threads_each(options);
  source->optimize = options.optimization != Optimization::none;
  source->timed = options.time_operators;
  const bool on_gpu = wants_gpu(options);
  if (on_gpu) {
    fix_shapes(graph, path);
    source->gpu = std::make_unique<Gpu>(options);
  }
  source->environment = create_environment(options.record_placement || on_gpu, on_gpu);
  c::Model* model = nullptr;
  if (const c::Status status =
          api().CreateModelFromFile(source->environment.get(), path.c_str(), &model);
      status != c::kOk) {
    fail(ErrorCode::bad_model,
         "{}: LiteRT {} cannot read it (status {}): it is damaged, or needs a newer runtime",
         path.string(), version(), status);
  }
  source->model.reset(model);
  source->signature = main_signature(model, path);
  auto loaded = tflite::make_model("litert", path, graph, [source](const ModelInfo& info) {
    return std::make_unique<CompiledInterpreter>(*source, info);
  });
  if (on_gpu) {
    source->gpu->judge(*loaded, path);
  }
  return loaded;
}

bool loads(const auto& api_of_runtime) {
  try {
    api_of_runtime();
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// It yields to the backend tflite for what only that can run, and on a board that has only that.
bool suits(const fs::path& path, const RunOptions& options) {
  const Graph graph = read_tflite_graph(path);
  if ((tflite::wants_delegate(options) && !wants_gpu(options)) ||
      tflite::find_compiled(graph) != nullptr ||
      (find_sizing_by_values(graph) != nullptr && loads(tflite::api))) {
    return false;
  }
  return wants_gpu(options) || std::getenv(library_spec().variable.c_str()) != nullptr ||
         loads(api) || !loads(tflite::api);
}

}  // namespace

const Backend& backend() {
  static const Backend instance{"litert", {ModelFormat::tflite}, library_spec(), version, load,
                                suits};
  return instance;
}

}  // namespace foveal::litert
