#pragma once

#include "backends/onnxruntime/providers.h"

namespace foveal::onnxruntime {

/// One piece of hardware that a plugin library offers.
struct PluginDevice {
  Provider provider;
  const OrtEpDevice* handle;

  void append_to(OrtSessionOptions* session, const ProviderOptions& options) const;
};

/// Loads the plugin, once for the process, and finds this device among its own. With an empty
/// `device` that is the CPU, or else the first. Some plugins call their provider by the `name` that
/// they are registered under.
PluginDevice find_plugin_device(const LibrarySpec& plugin, std::string_view device, int index,
                                const std::string& name = "");

}  // namespace foveal::onnxruntime
