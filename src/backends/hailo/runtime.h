#pragma once

#include "backends/hailo/api.h"

namespace foveal::hailo {

const Backend& backend();
const LibrarySpec& library_spec();

/// These load the runtime on first use.
const Api& api();
const std::string& version();

/// Unless `status` is success, throws the error that says what to do about it.
void check(Status status, std::string_view call);

/// A virtual device or a HEF.
using Owned = std::unique_ptr<void, Status (*)(void*)>;

/// The chip of this index, which the process's models share by HailoRT's scheduler.
Owned open_device(int index);

}  // namespace foveal::hailo
