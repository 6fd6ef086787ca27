#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/shared_library.h"
#include "foveal/tensor.h"
#include "graph/model_format.h"

namespace foveal {

namespace ops::device {
class Queue;
}

/// When a runtime's idle threads spin instead of sleeping.
enum class Spinning { never, during_run, always };
enum class Optimization { none, basic, extended, all };

/// What a runtime computes a model's f32 operators in.
enum class Precision { f32, bf16, f16 };
std::string_view name(Precision precision);

/// How ONNX Runtime's memory on a GPU grows.
enum class ArenaGrowth { doubling, exact };

/// The recipe's [run.cuda] table.
struct CudaOptions {
  /// For each stream's arena; 0 is no limit.
  double memory_limit_mb = 0;
  ArenaGrowth arena = ArenaGrowth::doubling;
  bool graph = false;
  bool keep_outputs = false;

  bool operator==(const CudaOptions&) const = default;
};

/// The shapes that an input will be given.
struct ShapeRange {
  Shape least;
  Shape usual;
  Shape most;
};

struct ModelInfo;

/// The recipe's [run] table.
struct RunOptions {
  /// Empty: by the model's format.
  std::string backend;
  /// "cpu", "cuda", "gpu" or "npu". Empty: whatever the model or the provider runs on.
  std::string device;
  int device_index = 0;
  /// Execution providers or delegates by name or by path, best first.
  std::vector<std::string> providers;
  std::map<std::string, std::string> options;
  CudaOptions cuda;
  /// Libraries of custom operators.
  std::vector<std::filesystem::path> custom_ops;
  /// In all, and how many of them each drive a Session. A backend gets both resolved, and starts
  /// no more than their difference.
  int threads = 0;
  int streams = 0;
  int batch = 1;
  Spinning spinning = Spinning::during_run;
  Optimization optimization = Optimization::all;
  Precision precision = Precision::f32;
  int warmup = 1;
  /// The caller will ask for the placement, which may make loading and running slower.
  bool record_placement = false;
  /// The caller will ask for the operators' times, which makes running slower.
  bool time_operators = false;
  /// Tensors inside the model, by name, to give after its own outputs.
  std::vector<std::string> extra_outputs;
  /// For a runtime that compiles for a range of shapes: that of the image input of a model with
  /// these inputs and metadata, if it has bounds. It may be null.
  std::function<std::optional<ShapeRange>(const ModelInfo&)> input_range;
};

/// Whether a provider is given as a path. Any other is a name, or a file for the loader to find.
inline bool is_library_path(std::string_view provider) {
  return provider.find('/') != std::string_view::npos;
}

struct ModelInfo {
  /// Without weights that the file lists as inputs.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::map<std::string, std::string, std::less<>> metadata;
  /// The mean and std were compiled into the model, which takes plain pixels.
  bool normalizes = false;
  /// The runtime has decoded and suppressed the boxes. The one output is [1,N,6]: corners in the
  /// input's pixels, a score and a class.
  bool detects = false;
  /// The most that it then gives of one class.
  std::optional<std::int64_t> boxes_per_class;
};

/// The input that takes the image: the first of those with the most axes.
inline std::size_t image_index(const ModelInfo& model) {
  const auto axes = [](const TensorInfo& input) { return input.shape.size(); };
  return std::ranges::max_element(model.inputs, {}, axes) - model.inputs.begin();
}

/// What a model's device is called where its maker's emulator runs it on the CPU.
inline constexpr std::string_view kEmulatedNpu = "emulated-npu";

/// Then its times say nothing of the hardware. It may be the devices of several stages.
inline bool is_emulated(std::string_view device) {
  return device.find(kEmulatedNpu) != std::string_view::npos;
}

/// Where one operator runs.
struct PlacedNode {
  /// As in the model file, as far as the runtime tells. Either may be empty.
  std::string name;
  std::optional<int> index;
  std::string type;
  /// The execution provider, delegate or runtime that took it.
  std::string provider;
  /// "cpu", "cuda", "gpu", "npu" or kEmulatedNpu. A provider that computes on the CPU, as XNNPACK
  /// does, is "cpu".
  std::string device;
  std::optional<double> microseconds;
  /// The same for nodes that the runtime compiled together.
  std::optional<int> partition;
};

/// One thread's buffers for a Model, which must outlive it.
///
/// The runtime owns the buffers and describes them, so an NPU may pad their rows or quantise them.
class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  /// The buffer to fill for an input of this shape. It stays the same while the shape does, and
  /// what was never written to it is finite.
  virtual const TensorView& input(std::size_t index, const Shape& shape) = 0;
  /// The queue that the runtime works on, where Foveal's kernels can share it. Otherwise null.
  [[nodiscard]] virtual ops::device::Queue* queue() { return nullptr; }
  /// As `input`, but in the memory of that queue's device. `run` comes after what is on the queue,
  /// and reads the buffer that was last asked for.
  virtual const TensorView& device_input(std::size_t index, const Shape& shape) {
    return input(index, shape);
  }
  /// The outputs, in the order of ModelInfo. They are valid until the next call.
  virtual std::span<const TensorView> run() = 0;
  /// How many milliseconds of the last run went to copying its inputs and outputs.
  [[nodiscard]] virtual double copy_ms() const { return 0; }
  /// Each operator of each run so far, in order and with its time. It needs `time_operators`, ends
  /// the timing, and is empty where the runtime does not tell.
  [[nodiscard]] virtual std::vector<PlacedNode> operator_times() { return {}; }
};

/// A model loaded into a runtime. Its sessions share the weights and may run at the same time.
class Model {
 public:
  Model() = default;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model() = default;

  [[nodiscard]] virtual const ModelInfo& info() const = 0;
  [[nodiscard]] virtual std::string backend() const = 0;
  /// The hardware that really runs it.
  [[nodiscard]] virtual std::string device() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Session> open_session() const = 0;
  /// Empty where the runtime does not tell. It needs `record_placement`.
  [[nodiscard]] virtual std::vector<PlacedNode> placement() const { return {}; }
};

/// Keys of a recipe with their values, which are text.
using RunKeys = std::vector<std::pair<std::string, std::string>>;

/// What each folder of backends/ defines, as `foveal::FOLDER::backend()`.
struct Backend {
  std::string_view name;
  std::vector<ModelFormat> formats;
  const LibrarySpec& library;
  /// Loads the runtime and returns its version, or "" if it tells none.
  std::string (*version)();
  /// Refuses what it cannot honour: a device, a provider, an option or a custom operator.
  std::unique_ptr<Model> (*load)(const std::filesystem::path&, const RunOptions&);
  /// Among the backends for one format, the default is the first that suits. Null always does.
  bool (*suits)(const std::filesystem::path&, const RunOptions&) = nullptr;
  /// Other settings that may be faster for this model here, the likeliest first. Null for none.
  std::vector<RunKeys> (*variants)(const std::filesystem::path&) = nullptr;
  /// Whether it has any `precision` but f32.
  bool narrows = false;

  [[nodiscard]] bool reads(ModelFormat format) const {
    return std::ranges::find(formats, format) != formats.end();
  }
};

/// Those in this build.
std::vector<const Backend*> all_backends();

/// Loads the backend that the options or the file's format call for, and then the model.
std::unique_ptr<Model> load_model(const std::filesystem::path& path, const RunOptions& options);

/// `load_model`, or a stand-in for it.
using ModelLoader =
    std::function<std::unique_ptr<Model>(const std::filesystem::path&, const RunOptions&)>;

}  // namespace foveal
