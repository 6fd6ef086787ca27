#pragma once

// From a recipe's [run] table to OpenVINO's device and properties.

#include <map>
#include <string>
#include "backends/backend.h"

namespace foveal::openvino {

using Properties = std::map<std::string, std::string>;

/// So many fit into the call that compiles.
inline constexpr std::size_t kMostProperties = 24;

/// OpenVINO's name for the options' device, such as "GPU.1". Throws `device_missing`.
std::string find_device(const RunOptions& options);

/// Whether a device that is present computes in this precision.
bool has_precision(const std::string& device, Precision precision);

/// All but the cache's folder. Refuses what the device cannot honour.
Properties properties_for(const std::string& device, const RunOptions& options);

}  // namespace foveal::openvino
