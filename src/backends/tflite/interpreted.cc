#include "backends/tflite/interpreted.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/fail.h"
#include "core/memory.h"
#include "core/tensors.h"
#include "core/text.h"

namespace foveal::tflite {
namespace {

/// The runtimes count elements in an int.
bool is_too_large(const Shape& shape) {
  double count = 1;
  for (const std::int64_t axis : shape) {
    count *= std::abs(axis);
  }
  return count > INT32_MAX;
}

std::vector<TensorInfo> list_tensors(const Graph& graph, const std::vector<int>& indices) {
  std::vector<TensorInfo> tensors;
  for (const int index : indices) {
    const GraphTensor& tensor = graph.tensors[index];
    const Shape shape = tensor.shape.value_or(Shape());
    if (!tensor.dtype || is_too_large(shape)) {
      fail(ErrorCode::bad_model, "'{}' {} has a type or a size that Foveal cannot hold",
           tensor.name, describe(shape));
    }
    tensors.push_back({tensor.name, *tensor.dtype, shape, std::nullopt, tensor.quantization});
  }
  return tensors;
}

/// With a batch of one. Nothing if another axis is dynamic.
std::optional<Shape> known_shape(Shape shape) {
  if (!shape.empty()) {
    shape[0] = std::abs(shape[0]);
  }
  return std::ranges::count(shape, -1) == 0 ? std::optional(shape) : std::nullopt;
}

class InterpretedModel final : public Model {
 public:
  InterpretedModel(std::string backend, const Graph& graph, OpenInterpreter open)
      : backend_(std::move(backend)),
        info_{.inputs = list_tensors(graph, graph.inputs),
              .outputs = list_tensors(graph, graph.outputs),
              .metadata = graph.metadata},
        open_(std::move(open)),
        first_(open_(info_)) {
    if (std::ranges::all_of(info_.inputs, [](const TensorInfo& input) {
          return known_shape(input.shape).has_value();
        })) {
      learn_output_shapes();
    }
    place(graph);
  }

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return backend_; }
  [[nodiscard]] std::string device() const override { return device_; }
  [[nodiscard]] std::vector<PlacedNode> placement() const override { return placement_; }

  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    const std::scoped_lock lock(mutex_);
    return first_ ? std::move(first_) : open_(info_);
  }

 private:
  /// A file gives none for the outputs of a custom operator, such as SSD's.
  void learn_output_shapes() {
    for (std::size_t i = 0; i < info_.inputs.size(); ++i) {
      first_->input(i, known_shape(info_.inputs[i].shape).value_or(Shape()));
    }
    for (std::size_t i = 0; i < info_.outputs.size(); ++i) {
      if (!is_dynamic(info_.outputs[i])) {
        info_.outputs[i].shape = first_->outputs()[i].shape;
      }
    }
  }

  void place(const Graph& graph) {
    for (const GraphNode& node : graph.nodes) {
      placement_.push_back(
          {.index = placement_.size(), .type = node.type, .provider = backend_, .device = "cpu"});
    }
    for (const Partition& partition : first_->partitions()) {
      device_ = device_ == "cpu" ? partition.device : device_;
      for (const std::size_t index : partition.nodes) {
        // The runtime may add nodes of its own behind the file's.
        if (index < placement_.size()) {
          placement_[index].provider = partition.provider;
          placement_[index].device = partition.device;
          placement_[index].partition = partition.nodes.front();
        }
      }
    }
  }

  std::string backend_;
  ModelInfo info_;
  OpenInterpreter open_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Interpreter> first_;
  std::string device_ = "cpu";
  std::vector<PlacedNode> placement_;
};

}  // namespace

c::Status PlanObserver::observe(c::Context* context, c::Delegate* delegate) {
  auto& self = *static_cast<PlanObserver*>(delegate->data);
  // It is called again for the bodies of loops and branches, and after a resize.
  if (std::exchange(self.has_seen_main_graph_, true)) {
    return c::kOk;
  }
  c::IntArray* plan = nullptr;
  if (const c::Status status = context->get_execution_plan(context, &plan); status != c::kOk) {
    return status;
  }
  for (const int index : plan->items()) {
    c::Node* node = nullptr;
    c::Registration* kernel = nullptr;
    if (const c::Status status = context->get_node(context, index, &node, &kernel);
        status != c::kOk) {
      return status;
    }
    if (kernel->builtin_code == c::kDelegateOperator) {
      const auto& params = *static_cast<const c::DelegateParams*>(node->builtin_data);
      const std::span nodes = params.nodes_to_replace->items();
      const std::string_view name = kernel->custom_name != nullptr ? kernel->custom_name : "";
      self.partitions_.push_back({params.delegate,
                                  std::string(name == "TfLiteXNNPackDelegate" ? kXnnpack : name),
                                  "cpu",
                                  {nodes.begin(), nodes.end()}});
    }
  }
  return c::kOk;
}

std::unique_ptr<Model> make_model(std::string backend, const std::filesystem::path& path,
                                  const Graph& graph, OpenInterpreter open) {
  try {
    return std::make_unique<InterpretedModel>(std::move(backend), graph, std::move(open));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
}

const GraphNode* find_compiled(const Graph& graph) {
  const auto found = std::ranges::find_if(
      graph.nodes, [](const GraphNode& node) { return !node.compiled_for.empty(); });
  return found == graph.nodes.end() ? nullptr : &*found;
}

bool is_built_in(const std::string& provider) {
  return lowercase(provider) == "cpu" || lowercase(provider) == kXnnpack;
}

bool wants_delegate(const RunOptions& options) {
  return (!options.device.empty() && options.device != "cpu") ||
         !std::ranges::all_of(options.providers, is_built_in);
}

void refuse_custom_ops(const RunOptions& options) {
  if (!options.custom_ops.empty()) {
    fail(ErrorCode::bad_recipe,
         "TFLite has no convention for a library of custom operators; remove run.custom_ops, and "
         "give a delegate that has them as run.provider");
  }
}

TensorView view_of(void* data, const TensorInfo& tensor, Shape shape) {
  TensorView view = TensorView::dense(data, tensor.dtype, std::move(shape));
  view.quantization = tensor.quantization;
  return view;
}

std::shared_ptr<void> allocate_zeros(std::size_t size) {
  constexpr std::size_t kSpare = 128;
  std::shared_ptr<void> memory = allocate_shared_bytes(size + kSpare);
  std::memset(memory.get(), 0, size + kSpare);
  return memory;
}

std::string as_one_line(std::string_view log) {
  std::string line(trim(log));
  std::ranges::replace(line, '\n', ' ');
  return line.empty() ? "it gave no reason" : line;
}

}  // namespace foveal::tflite
