#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "foveal/tensor.h"

namespace foveal {

/// When a runtime's idle threads spin instead of sleeping.
enum class Spinning { never, during_run, always };
enum class Optimization { none, basic, extended, all };

/// The recipe's [run] table.
struct RunOptions {
  /// Empty: by the model's format.
  std::string backend;
  std::string device = "cpu";
  std::string provider;
  std::map<std::string, std::string> options;
  /// In all, and how many of them each drive a Session. A backend gets both resolved, and starts
  /// no more than their difference.
  int threads = 0;
  int streams = 0;
  Spinning spinning = Spinning::during_run;
  Optimization optimization = Optimization::all;
  int warmup = 1;
};

struct TensorInfo {
  std::string name;
  DType dtype = DType::f32;
  /// A dynamic axis is -1.
  Shape shape;
  /// These two are set only where the runtime knows them.
  std::optional<Layout> layout;
  std::optional<Quantization> quantization;
};

struct ModelInfo {
  /// Without weights that the file lists as inputs.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::map<std::string, std::string, std::less<>> metadata;
  /// The mean and std were compiled into the model, which takes plain pixels.
  bool normalizes = false;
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
  /// The outputs, in the order of ModelInfo. They are valid until the next call.
  virtual std::span<const TensorView> run() = 0;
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
};

/// Loads the backend that the options or the file's format call for, and then the model.
std::unique_ptr<Model> load_model(const std::filesystem::path& path, const RunOptions& options);

}  // namespace foveal
