#include "backends/tflite/delegates.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "backends/tflite/delegate_cache.h"
#include "backends/tflite/interpreted.h"
#include "backends/tflite/runtime.h"
#include "core/fail.h"
#include "core/text.h"

namespace foveal::tflite {
namespace {

namespace fs = std::filesystem;

/// A delegate's callback for errors has no argument to say whose they are.
thread_local std::string complaints;

LibrarySpec delegate_library(std::string title, std::string file, std::string_view source) {
  return {.title = std::move(title),
          .files = {std::move(file)},
          .folders = {"/usr/local/lib", "/usr/lib", "/usr/lib/teflon"},
          .remedy = fmt::format("it comes with {}; if it lies elsewhere, give its path as "
                                "run.provider",
                                source)};
}

/// Why this process cannot use a device node, or nothing.
std::string node_fault(const std::string& node) {
  if (access(node.c_str(), R_OK | W_OK) == 0) {
    return "";
  }
  const int cause = errno;
  return fmt::format("cannot open {}: {}", node, std::generic_category().message(cause));
}

void require_runtime(std::string_view remedy) {
  try {
    api();
  } catch (const Error& error) {
    fail(error.code(), "{}. {}", error.what(), remedy);
  }
}

const KnownDelegate* find_known(const auto& matches) {
  const auto found = std::ranges::find_if(known_delegates(), matches);
  return found == known_delegates().end() ? nullptr : &*found;
}

bool is_file(const std::string& provider) {
  return is_library_path(provider) || provider.find(".so") != std::string::npos;
}

ExternalDelegate load_named(const std::string& provider, const RunOptions& options, bool is_first) {
  if (const KnownDelegate* known =
          find_known([&](const KnownDelegate& one) { return one.name == lowercase(provider); })) {
    return {SharedLibrary(known->library), known, options, is_first};
  }
  if (!is_file(provider)) {
    std::vector<std::string_view> names;
    std::ranges::transform(known_delegates(), std::back_inserter(names), &KnownDelegate::name);
    fail(ErrorCode::runtime_missing,
         "the backend tflite has no delegate '{}'; use {}, or a library's path", provider,
         alternatives(names));
  }
  const std::string file = fs::path(provider).filename();
  const SharedLibrary library(
      {.title = "a TFLite delegate",
       .files = {is_library_path(provider) ? fs::absolute(provider).string() : provider},
       .remedy = "check run.provider"});
  return {library, find_known([&](const KnownDelegate& one) {
            return file.starts_with(one.library.files[0]);
          }),
          options, is_first};
}

const KnownDelegate& delegate_for(const GraphNode& compiled) {
  return *find_known(
      [&](const KnownDelegate& one) { return one.compiled_for == compiled.compiled_for; });
}

[[noreturn]] void refuse_compiled(const GraphNode& node, std::string_view detail) {
  fail(ErrorCode::device_missing,
       "the model was compiled for the {} (operator '{}'), and runs nowhere else: {}",
       node.compiled_for, node.type, detail);
}

/// A library that Foveal does not know may serve any accelerator.
void require_fit(const GraphNode& compiled, const RunOptions& options) {
  const std::string_view needed = delegate_for(compiled).name;
  const auto may_serve = [&](const std::string& provider) {
    return lowercase(provider) == needed || is_file(provider);
  };
  if (options.providers.empty() ? !options.device.empty() && options.device != "npu"
                                : std::ranges::none_of(options.providers, may_serve)) {
    refuse_compiled(compiled, fmt::format("use the device 'npu' with the provider {}, or the model "
                                          "as it was before compiling",
                                          needed));
  }
}

ExternalDelegate load_compiled_for(const GraphNode& compiled, const RunOptions& options) {
  const KnownDelegate& known = delegate_for(compiled);
  try {
    return {SharedLibrary(known.library), &known, options, true};
  } catch (const Error& error) {
    refuse_compiled(compiled, error.what());
  }
}

bool is_installed(const KnownDelegate& known) {
  try {
    return SharedLibrary(known.library).has("tflite_plugin_create_delegate");
  } catch (const Error&) {
    return false;
  }
}

ExternalDelegate load_installed(const RunOptions& options) {
  if (options.device != "npu" || !options.providers.empty()) {
    fail(ErrorCode::device_missing,
         "no TFLite delegate was given for the device '{}'; set run.provider to one, or list the "
         "device 'cpu' as a [[fallback]]",
         options.device);
  }
  if (const KnownDelegate* known = find_known(is_installed)) {
    return {SharedLibrary(known->library), known, options, true};
  }
  std::vector<std::string_view> files;
  for (const KnownDelegate& known : known_delegates()) {
    files.emplace_back(known.library.files[0]);
  }
  fail(ErrorCode::device_missing,
       "the device 'npu' needs a TFLite delegate, and none of {} loads; give one's name as "
       "run.provider to see why, or its path, or list the device 'cpu' as a [[fallback]]",
       alternatives(files));
}

}  // namespace

std::span<const KnownDelegate> known_delegates() {
  static const std::vector<KnownDelegate> delegates{
      {.name = "vx",
       .library = delegate_library("NXP's VX delegate", "libvx_delegate.so",
                                   "NXP's image for the i.MX 8M Plus"),
       .node = "/dev/galcore",
       .index_option = "device_id",
       .cache = DelegateCache::file},
      {.name = "ethosu",
       .library = delegate_library("NXP's Ethos-U delegate", "libethosu_delegate.so",
                                   "NXP's image for the i.MX 93"),
       .node = "/dev/ethosu0",
       .compiled_for = "Ethos-U",
       .index_option = "device_name",
       .index_prefix = "/dev/ethosu",
       .cache = DelegateCache::folder},
      {.name = "neutron",
       .library = delegate_library("NXP's Neutron delegate", "libneutron_delegate.so",
                                   "NXP's image for the i.MX 95"),
       .node = "/dev/neutron0",
       .compiled_for = "Neutron"},
      {.name = "tidl",
       .library =
           delegate_library("TI's TIDL delegate", "libtidl_tfl_delegate.so", "TI's Processor SDK"),
       .required_option = "artifacts_folder",
       .without_runtime = "TI's SDKs have only a static one, so build TI's as a shared library, or "
                          "run an ONNX model on TIDL 11.02.16 or later"},
      {.name = "teflon",
       .library = delegate_library("the Teflon delegate", "libteflon.so", "Mesa")},
      {.name = "edgetpu",
       .library = delegate_library("the Edge TPU delegate", "libedgetpu.so.1", "Coral's runtime"),
       .compiled_for = "Edge TPU"},
  };
  return delegates;
}

ExternalDelegate::ExternalDelegate(const SharedLibrary& library, const KnownDelegate* known,
                                   const RunOptions& run, bool is_first)
    : known_(known),
      library_(library.path()),
      name_(known != nullptr ? std::string(known->name) : library_.filename().string()),
      device_(known != nullptr ? "npu" : run.device),
      create_(library.function<c::CreateDelegate>("tflite_plugin_create_delegate")),
      destroy_(library.function<c::DestroyDelegate>("tflite_plugin_destroy_delegate")) {
  if (device_.empty()) {
    fail(ErrorCode::bad_recipe,
         "the delegate {} does not say what it computes on; set run.device to npu, gpu or cpu",
         name_);
  }
  if (!run.device.empty() && run.device != device_) {
    fail(ErrorCode::bad_recipe, "the delegate {} runs on an NPU, but run.device is {}", name_,
         run.device);
  }
  if (is_first) {
    options_ = run.options;
    choose_device(run.device_index);
  }
  if (known != nullptr && !known->required_option.empty() &&
      !options_.contains(std::string(known->required_option))) {
    fail(ErrorCode::bad_recipe, "the delegate {} needs run.options.{}", name_,
         known->required_option);
  }
  if (known != nullptr && !known->without_runtime.empty()) {
    require_runtime(known->without_runtime);
  }
}

std::optional<ModelCache> ExternalDelegate::cache_for(const fs::path& model) {
  if (known_ == nullptr) {
    return std::nullopt;
  }
  std::optional cache = move_delegate_cache(*known_, library_, model, options_);
  has_cache_file_ = cache && known_->cache == DelegateCache::file;
  return cache;
}

void ExternalDelegate::choose_device(int index) {
  const std::string option(known_ != nullptr ? known_->index_option : "");
  if (index != 0 && option.empty()) {
    fail(ErrorCode::device_missing,
         "Foveal cannot give the delegate {} the device number {}; use {} with no number, and "
         "choose through run.options",
         name_, index, device_);
  }
  if (index != 0) {
    options_.emplace(option, fmt::format("{}{}", known_->index_prefix, index));
  }
  // A delegate that is told its node may open it only later, and throw.
  if (!option.empty() && known_->index_prefix.starts_with("/dev/")) {
    const auto chosen = options_.find(option);
    const std::string fault =
        node_fault(chosen != options_.end() ? chosen->second : std::string(known_->node));
    if (!fault.empty()) {
      fail(ErrorCode::device_missing, "the delegate {} {}; `foveal doctor` checks the driver",
           name_, fault);
    }
  }
}

ExternalDelegate::Instance ExternalDelegate::create() const {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : options_) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  complaints.clear();
  const auto note = [](const char* message) { complaints += fmt::format("{}\n", message); };
  Instance instance(create_(keys.data(), values.data(), keys.size(), note), destroy_);
  if (!instance) {
    const bool has_node = known_ != nullptr && !known_->node.empty();
    const std::string fault = has_node ? node_fault(std::string(known_->node)) : "";
    fail(ErrorCode::device_missing,
         "the delegate {} did not start: {}{}; check run.options, and the device with `foveal "
         "doctor`",
         name_, as_one_line(complaints), fault.empty() ? "" : " (" + fault + ")");
  }
  return instance;
}

std::vector<ExternalDelegate> choose_delegates(const Graph& graph, const RunOptions& options) {
  const GraphNode* compiled = find_compiled(graph);
  if (compiled != nullptr) {
    require_fit(*compiled, options);
  }
  std::vector<ExternalDelegate> delegates;
  for (const std::string& provider : options.providers) {
    if (!is_built_in(provider)) {
      delegates.push_back(load_named(provider, options, delegates.empty()));
    }
  }
  if (!delegates.empty()) {
    return delegates;
  }
  if (compiled != nullptr) {
    return {load_compiled_for(*compiled, options)};
  }
  if (wants_delegate(options)) {
    return {load_installed(options)};
  }
  if (!options.options.empty()) {
    fail(ErrorCode::bad_recipe, "run.options has '{}', but there is no delegate to take it",
         options.options.begin()->first);
  }
  return {};
}

}  // namespace foveal::tflite
