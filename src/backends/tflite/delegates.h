#pragma once

#include "backends/backend.h"
#include "backends/model_cache.h"
#include "backends/tflite/c_api.h"
#include "graph/graph.h"

namespace foveal::tflite {

/// What a delegate's option `cache_file_path` names.
enum class DelegateCache : std::uint8_t {
  none,
  /// One file, for one partition and one shape. It is made empty at load, and filled by the first
  /// run. `allowed_cache_mode` turns it on.
  file,
  /// A folder with a file for each partition, written at load.
  folder,
};

/// An NPU's delegate that `run.provider` can name.
struct KnownDelegate {
  std::string_view name;
  LibrarySpec library;
  /// The device node that its driver makes, if it has one name.
  std::string_view node;
  /// As GraphNode has it, if it runs models that were compiled ahead.
  std::string_view compiled_for;
  /// The option that picks one of several devices, and its value up to the number.
  std::string_view index_option;
  std::string_view index_prefix;
  std::string_view required_option;
  DelegateCache cache = DelegateCache::none;
  /// What to do where its maker ships no TensorFlow Lite that can be loaded.
  std::string_view without_runtime;
};

/// In the order in which the device "npu" tries them.
std::span<const KnownDelegate> known_delegates();

/// A delegate's loaded library and its options. Each interpreter needs an instance of its own.
class ExternalDelegate {
 public:
  using Instance = std::unique_ptr<c::Delegate, c::DestroyDelegate*>;

  /// `known` is null for a library that Foveal knows nothing of. Only the first of a list gets
  /// `run.options` and the device's number.
  ExternalDelegate(const SharedLibrary& library, const KnownDelegate* known, const RunOptions& run,
                   bool is_first);

  /// Call it before `create`. Returns the cache, if the options turn one on.
  std::optional<ModelCache> cache_for(const std::filesystem::path& model);
  [[nodiscard]] bool has_cache_file() const { return has_cache_file_; }

  /// A refusal is `device_missing`.
  [[nodiscard]] Instance create() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& device() const { return device_; }

 private:
  void choose_device(int index);

  const KnownDelegate* known_;
  std::filesystem::path library_;
  std::string name_;
  std::string device_;
  std::map<std::string, std::string> options_;
  bool has_cache_file_ = false;
  c::CreateDelegate* create_;
  c::DestroyDelegate* destroy_;
};

/// Those that the options name; else the one that the model was compiled for; else, for the device
/// "npu", the first that is installed. None means the CPU.
std::vector<ExternalDelegate> choose_delegates(const Graph& graph, const RunOptions& options);

}  // namespace foveal::tflite
