#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <utility>

#include "backends/stream_capture.h"
#include "backends/tflite/delegates.h"
#include "backends/tflite/interpreted.h"
#include "backends/tflite/operator_timer.h"
#include "backends/tflite/runtime.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/tflite.h"

namespace foveal::tflite {
namespace {

namespace fs = std::filesystem;

/// What all of a model's interpreters are made from.
struct Source {
  std::vector<ExternalDelegate> delegates;
  std::shared_ptr<c::Model> model;
  int threads;
  bool uses_xnnpack;
  bool timed;
  /// That of the first delegate, which alone gets options.
  std::optional<ModelCache> cache;

  [[nodiscard]] bool has_cache_file() const { return cache && delegates.front().has_cache_file(); }
};

bool has_shape(const c::Tensor* tensor, const Shape& shape) {
  int axis = 0;
  return api().TensorNumDims(tensor) == std::ssize(shape) &&
         std::ranges::all_of(shape,
                             [&](auto size) { return api().TensorDim(tensor, axis++) == size; });
}

Shape shape_of(const c::Tensor* tensor) {
  Shape shape(std::max(api().TensorNumDims(tensor), 0));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = api().TensorDim(tensor, axis);
  }
  return shape;
}

/// Allocates nothing while the tensor stays as it is.
void follow(const c::Tensor* tensor, const TensorInfo& info, TensorView& view) {
  void* data = api().TensorData(tensor);
  if (data == nullptr || data != view.data || !has_shape(tensor, view.shape)) {
    view = view_of(data, info, shape_of(tensor));
  }
}

void append_to_log(void* log, const char* format, std::va_list arguments) {
  std::array<char, 1024> line{};
  std::vsnprintf(line.data(), line.size(), format, arguments);
  *static_cast<std::string*>(log) += fmt::format("{}\n", trim(line.data()));
}

class ClassicInterpreter final : public Interpreter {
 public:
  ClassicInterpreter(const Source& source, const ModelInfo& info)
      : source_(source),
        info_(info),
        // Resizing one input would move the others.
        is_staged_(info.inputs.size() > 1 && std::ranges::any_of(info.inputs, is_dynamic)),
        staging_(info.inputs.size()),
        inputs_(info.inputs.size()),
        outputs_(info.outputs.size()) {
    create_interpreter();
    require_work_of_each_delegate();
    if (source.has_cache_file()) {
      fill_cache_file();
    }
  }

  const TensorView& input(std::size_t index, const Shape& shape) override {
    if (inputs_[index].data == nullptr || inputs_[index].shape != shape) {
      inputs_[index] = {};
      resize(index, shape);
      bind_input(index, shape);
    }
    return inputs_[index];
  }

  std::span<const TensorView> run() override {
    Stopwatch stopwatch;
    for (std::size_t i = 0; is_staged_ && i < inputs_.size(); ++i) {
      require(inputs_[i].data != nullptr, "the input '{}' has no shape yet", info_.inputs[i].name);
      std::memcpy(api().TensorData(input_tensor(i)), inputs_[i].data, byte_count(inputs_[i]));
    }
    copy_ms_ = is_staged_ ? stopwatch.lap() : 0;
    log_.clear();
    if (api().InterpreterInvoke(interpreter_.get()) != c::kOk) {
      fail_with_log(ErrorCode::runtime_failed, "failed");
    }
    follow_outputs();
    return outputs_;
  }

  [[nodiscard]] double copy_ms() const override { return copy_ms_; }
  std::vector<PlacedNode> operator_times() override { return timer_.nodes(); }
  [[nodiscard]] std::span<const TensorView> outputs() const override { return outputs_; }

  [[nodiscard]] std::vector<Partition> partitions() const override {
    std::vector<Partition> partitions = (xnnpack_ ? after_xnnpack_ : after_ours_).partitions();
    for (Partition& partition : partitions) {
      const auto ours =
          std::ranges::find(instances_, partition.delegate, &ExternalDelegate::Instance::get);
      // XNNPACK can be built as an external delegate, and still is no accelerator.
      if (ours != instances_.end() && partition.provider != kXnnpack) {
        const ExternalDelegate& delegate = source_.delegates[ours - instances_.begin()];
        partition.provider = delegate.name();
        partition.device = delegate.device();
      }
    }
    return partitions;
  }

 private:
  [[noreturn]] void fail_with_log(ErrorCode code, std::string_view what) const {
    fail(code, "TensorFlow Lite {} {}: {}", api().Version(), what, as_one_line(log_));
  }

  void create_interpreter() {
    const Owned<c::Options> options(api().InterpreterOptionsCreate());
    api().InterpreterOptionsSetNumThreads(options.get(), source_.threads);
    api().InterpreterOptionsSetErrorReporter(options.get(), append_to_log, &log_);
    if (source_.timed && api().set_profiler != nullptr) {
      api().set_profiler(options.get(), timer_.profiler());
    }
    for (const ExternalDelegate& delegate : source_.delegates) {
      instances_.push_back(delegate.create());
      api().InterpreterOptionsAddDelegate(options.get(), instances_.back().get());
    }
    api().InterpreterOptionsAddDelegate(options.get(), after_ours_.delegate());
    interpreter_.reset(api().InterpreterCreate(source_.model.get(), options.get()));
    if (interpreter_) {
      return;
    }
    if (instances_.empty() || log_.find("builtin") != std::string::npos) {
      fail_with_log(ErrorCode::bad_model, "cannot load the model");
    }
    fail_with_log(ErrorCode::device_missing,
                  "cannot hand the model to the delegate " + source_.delegates.front().name());
  }

  void require_work_of_each_delegate() const {
    const std::vector<Partition> taken = partitions();
    for (const ExternalDelegate& delegate : source_.delegates) {
      if (std::ranges::none_of(taken, [&](const Partition& partition) {
            return partition.provider == delegate.name() ||
                   (delegate.device() == "cpu" && partition.provider == kXnnpack);
          })) {
        fail(ErrorCode::device_missing,
             "the delegate {} runs none of the model's operators on the device '{}'; quantise or "
             "compile the model for it, or list the device 'cpu' as a [[fallback]]",
             delegate.name(), delegate.device());
      }
    }
  }

  /// Until the first run the file is empty, and any other interpreter would take it for a model.
  void fill_cache_file() {
    const std::string& delegate = source_.delegates.front().name();
    if (const auto count = std::ranges::count(partitions(), delegate, &Partition::provider);
        count > 1) {
      fail(ErrorCode::bad_recipe,
           "the delegate {} runs the model in {} partitions, and would load the same cached one "
           "for each; remove run.options.allowed_cache_mode",
           delegate, count);
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      input(i, shape_of(input_tensor(i)));
    }
    run();
  }

  [[nodiscard]] c::Tensor* input_tensor(std::size_t index) const {
    return api().InterpreterGetInputTensor(interpreter_.get(), index);
  }

  /// The C API does not add it by itself. It comes last, and once the input's shape is known.
  c::Status add_xnnpack() {
    std::string greeting;
    const StreamCapture capture(StreamCapture::Stream::error, greeting);
    c::XnnpackOptions options = api().XNNPackDelegateOptionsDefault();
    options.num_threads = source_.threads;
    xnnpack_ = {api().XNNPackDelegateCreate(&options), api().XNNPackDelegateDelete};
    const auto add = [this](c::Delegate* delegate) {
      return api().InterpreterModifyGraphWithDelegate(interpreter_.get(), delegate);
    };
    const c::Status status = add(xnnpack_.get());
    return status == c::kOk || status == c::kUnsuited ? add(after_xnnpack_.delegate()) : status;
  }

  void resize(std::size_t index, const Shape& shape) {
    const bool is_new = !has_shape(input_tensor(index), shape);
    if (is_allocated_ && !is_new) {
      return;
    }
    if (is_new && source_.has_cache_file()) {
      fail(ErrorCode::bad_recipe,
           "the delegate's cache is for an input of {}, not {}; remove "
           "run.options.allowed_cache_mode",
           describe(shape_of(input_tensor(index))), describe(shape));
    }
    const std::vector<int> axes(shape.begin(), shape.end());
    log_.clear();
    is_allocated_ = false;
    c::Status status = is_new ? api().InterpreterResizeInputTensor(interpreter_.get(), index,
                                                                   axes.data(), axes.size())
                              : c::kOk;
    if (status == c::kOk && source_.uses_xnnpack && !xnnpack_) {
      status = add_xnnpack();
    }
    if (status == c::kOk) {
      status = api().InterpreterAllocateTensors(interpreter_.get());
    }
    if (status != c::kOk) {
      const bool is_models_fault =
          status == c::kUnresolvedOperators || (instances_.empty() && !is_new);
      fail_with_log(is_models_fault ? ErrorCode::bad_model : ErrorCode::runtime_failed,
                    "cannot prepare for an input of " + describe(shape));
    }
    is_allocated_ = true;
    follow_outputs();
    // An output with no memory yet has a size that depends on values. The runtime then grows its
    // arena as it runs, which moves the inputs.
    is_staged_ = is_staged_ || std::ranges::count(outputs_, nullptr, &TensorView::data) > 0;
  }

  void bind_input(std::size_t index, const Shape& shape) {
    TensorView view = view_of(api().TensorData(input_tensor(index)), info_.inputs[index], shape);
    if (view.data == nullptr) {
      fail(ErrorCode::bad_model, "the input '{}' got no memory", info_.inputs[index].name);
    }
    if (is_staged_) {
      staging_[index] = allocate_zeros(byte_count(view));
      view.data = staging_[index].get();
    } else {
      std::memset(view.data, 0, byte_count(view));
    }
    inputs_[index] = std::move(view);
  }

  void follow_outputs() {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      follow(api().InterpreterGetOutputTensor(interpreter_.get(), i), info_.outputs[i],
             outputs_[i]);
    }
  }

  const Source& source_;
  const ModelInfo& info_;
  // The interpreter uses these until it is gone.
  std::string log_;
  OperatorTimer timer_;
  std::vector<ExternalDelegate::Instance> instances_;
  PlanObserver after_ours_;
  ExternalDelegate::Instance xnnpack_{nullptr, nullptr};
  PlanObserver after_xnnpack_;
  Owned<c::Interpreter> interpreter_;

  bool is_allocated_ = false;
  /// The caller fills buffers of ours, because the runtime's would not stay in place.
  bool is_staged_;
  double copy_ms_ = 0;
  std::vector<std::shared_ptr<void>> staging_;
  std::vector<TensorView> inputs_;
  std::vector<TensorView> outputs_;
};

std::unique_ptr<Interpreter> open_interpreter(const Source& source, const ModelInfo& info) {
  std::unique_ptr<Interpreter> interpreter;
  const auto open = [&] { interpreter = std::make_unique<ClassicInterpreter>(source, info); };
  // No delegate's failure tells whether its cache was the cause.
  source.cache ? source.cache->use(open, /*unreadable=*/"") : open();
  return interpreter;
}

bool uses_xnnpack(const RunOptions& options) {
  if (!api().has_xnnpack && std::ranges::count(options.providers, kXnnpack, lowercase) > 0) {
    fail(ErrorCode::runtime_missing, "this build of TensorFlow Lite {} does not export XNNPACK",
         api().Version());
  }
  return api().has_xnnpack && options.optimization != Optimization::none;
}

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  refuse_custom_ops(options);
  const Graph graph = read_tflite_graph(path);
  Source source{.delegates = choose_delegates(graph, options),
                .threads = threads_each(options),
                .uses_xnnpack = uses_xnnpack(options),
                .timed = options.time_operators};
  if (!source.delegates.empty()) {
    source.cache = source.delegates.front().cache_for(path);
  }
  source.model = Owned<c::Model>(api().ModelCreateFromFile(path.c_str()));
  if (!source.model) {
    fail(ErrorCode::bad_model, "{}: TensorFlow Lite {} finds the file damaged", path.string(),
         api().Version());
  }
  return make_model("tflite", path, graph, [source = std::move(source)](const ModelInfo& info) {
    return open_interpreter(source, info);
  });
}

std::vector<RunKeys> delegates_to_try(const std::filesystem::path& /*model*/) {
  std::vector<RunKeys> variants;
  for (const KnownDelegate& delegate : known_delegates()) {
    variants.push_back({{"run.provider", std::string(delegate.name)}});
  }
  return variants;
}

}  // namespace

const Backend& backend() {
  static const Backend instance{"tflite",
                                {ModelFormat::tflite},
                                library_spec(),
                                [] { return std::string(api().Version()); },
                                load,
                                nullptr,
                                delegates_to_try};
  return instance;
}

}  // namespace foveal::tflite
