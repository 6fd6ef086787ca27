#pragma once

// What the backends `litert` and `tflite` share: both drive TFLite's interpreter.

#include <algorithm>
#include <functional>

#include "backends/backend.h"
#include "backends/tflite/c_api.h"
#include "graph/graph.h"

namespace foveal::tflite {

/// Operators that a delegate runs as one.
struct Partition {
  const c::Delegate* delegate;
  std::string provider;
  std::string device;
  /// Their indices in the file.
  std::vector<int> nodes;
};

/// A delegate that takes nothing, and notes what those before it took. Neither C API has another
/// way to ask. It must outlive the interpreter.
class PlanObserver {
 public:
  PlanObserver() = default;
  PlanObserver(const PlanObserver&) = delete;
  PlanObserver& operator=(const PlanObserver&) = delete;
  ~PlanObserver() = default;

  [[nodiscard]] c::Delegate* delegate() { return &delegate_; }
  /// Those of the main graph, each under its kernel's name and on the CPU.
  [[nodiscard]] const std::vector<Partition>& partitions() const { return partitions_; }

 private:
  static c::Status observe(c::Context* context, c::Delegate* delegate);

  c::Delegate delegate_{.data = this, .prepare = observe, .flags = c::kAllowDynamicTensors};
  bool has_seen_main_graph_ = false;
  std::vector<Partition> partitions_;
};

inline constexpr std::string_view kXnnpack = "xnnpack";

/// An interpreter is not thread-safe, so each session has its own.
class Interpreter : public Session {
 public:
  /// The outputs for the inputs' present shapes, whether or not it has run.
  [[nodiscard]] virtual std::span<const TensorView> outputs() const = 0;
  [[nodiscard]] virtual std::vector<Partition> partitions() const = 0;
};

/// The ModelInfo outlives the interpreter.
using OpenInterpreter = std::function<std::unique_ptr<Interpreter>(const ModelInfo&)>;

/// Opens one interpreter at once, so that whatever is wrong shows now, and keeps it for the first
/// session, since a delegate may take many seconds to compile.
std::unique_ptr<Model> make_model(std::string backend, const std::filesystem::path& path,
                                  const Graph& graph, OpenInterpreter open);

/// The first operator that holds an accelerator's compiled code, or null.
const GraphNode* find_compiled(const Graph& graph);

/// Whether it names the runtime's own kernels or XNNPACK.
bool is_built_in(const std::string& provider);

/// Whether the options call for more than those.
bool wants_delegate(const RunOptions& options);

void refuse_custom_ops(const RunOptions& options);

/// Each stream's interpreter gets an equal share.
inline int threads_each(const RunOptions& options) {
  return std::max(options.threads / std::max(options.streams, 1), 1);
}

inline bool is_dynamic(const TensorInfo& tensor) {
  return std::ranges::count(tensor.shape, -1) > 0;
}

TensorView view_of(void* data, const TensorInfo& tensor, Shape shape);

/// Zeros, with the spare bytes behind them that XNNPACK reads.
std::shared_ptr<void> allocate_zeros(std::size_t size);

/// A runtime's log as one line.
std::string as_one_line(std::string_view log);

}  // namespace foveal::tflite
