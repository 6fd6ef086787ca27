#include "backends/onnxruntime/plugins.h"

#include <algorithm>
#include <mutex>

#include "core/fail.h"

namespace foveal::onnxruntime {
namespace {

constexpr int kFirstWithPlugins = 23;

std::vector<const OrtEpDevice*> all_devices() {
  const OrtEpDevice* const* first = nullptr;
  const auto count = get<std::size_t>(api().GetEpDevices, runtime().env, &first);
  return {first, first + count};
}

std::string kind_of(const OrtEpDevice* device) {
  switch (api().HardwareDevice_Type(api().EpDevice_Device(device))) {
    case OrtHardwareDeviceType_CPU: return "cpu";
    case OrtHardwareDeviceType_GPU: return "gpu";
    default: return "npu";
  }
}

std::vector<PluginDevice> devices_of(const std::string& path, std::string name) {
  static std::mutex mutex;
  static std::map<std::string, std::vector<PluginDevice>> registered;
  const std::scoped_lock lock(mutex);
  if (!registered.contains(path)) {
    const std::vector before = all_devices();
    name = name.empty() ? fmt::format("plugin{}", registered.size()) : name;
    check(api().RegisterExecutionProviderLibrary(runtime().env, name.c_str(), path.c_str()),
          ErrorCode::runtime_missing);
    std::vector<PluginDevice>& devices = registered[path];
    for (const OrtEpDevice* device : all_devices()) {
      const std::string provider = api().EpDevice_EpName(device);
      // A name such as OpenVINOExecutionProvider.AUTO would hide which hardware runs.
      if (std::ranges::count(before, device) == 0 && provider.find('.') == std::string::npos) {
        devices.push_back({{provider, kind_of(device)}, device});
      }
    }
  }
  return registered[path];
}

}  // namespace

void PluginDevice::append_to(OrtSessionOptions* session, const ProviderOptions& options) const {
  const OptionArrays arrays(options);
  check(api().SessionOptionsAppendExecutionProvider_V2(session, runtime().env, &handle, 1,
                                                       arrays.keys.data(), arrays.values.data(),
                                                       options.size()),
        ErrorCode::bad_recipe);
}

PluginDevice find_plugin_device(const LibrarySpec& plugin, std::string_view device, int index,
                                const std::string& name) {
  const SharedLibrary library(plugin);
  if (!library.has("CreateEpFactories")) {
    fail(ErrorCode::runtime_missing,
         "{} is no execution provider plugin: it has no function CreateEpFactories",
         library.path());
  }
  if (runtime().api_version < kFirstWithPlugins) {
    fail(ErrorCode::runtime_missing, "{} is ONNX Runtime {}, and a plugin needs 1.{} or later",
         runtime().library.path(), runtime().version, kFirstWithPlugins);
  }
  std::vector<PluginDevice> devices = devices_of(std::filesystem::absolute(library.path()), name);
  std::ranges::stable_partition(devices,
                                [](const auto& one) { return one.provider.device == "cpu"; });
  std::string offered;
  int passed = 0;
  for (PluginDevice& one : devices) {
    offered += (offered.empty() ? "" : ", ") + one.provider.device;
    const bool suits = device.empty() || one.provider.device == (device == "cuda" ? "gpu" : device);
    if (suits && passed++ == index) {
      return one;
    }
  }
  fail(ErrorCode::device_missing, "{} finds no {}{} here; it offers {}", library.path(),
       device.empty() ? "device" : device, index > 0 ? fmt::format(":{}", index) : "",
       offered.empty() ? "nothing on this hardware" : offered);
}

}  // namespace foveal::onnxruntime
