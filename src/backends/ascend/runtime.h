#pragma once

#include "backends/ascend/api.h"

namespace foveal::ascend {

const Backend& backend();
const LibrarySpec& library_spec();

/// These load the library on first use, and touch no device.
const Api& api();
std::string version();

/// Starts AscendCL, and throws `device_missing` unless it has this device.
void require_device(int index);

/// The code, and what AscendCL says of this thread's last failure.
std::string explain(Status status);

/// Throws `runtime_failed` unless `status` is success.
void check(Status status, std::string_view call);

}  // namespace foveal::ascend
