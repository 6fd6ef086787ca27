#pragma once

#include "backends/model_cache.h"
#include "backends/tflite/delegates.h"

namespace foveal::tflite {

/// If a delegate's options turn its cache on, moves that to a folder of this model's own.
std::optional<ModelCache> move_delegate_cache(const KnownDelegate& known,
                                              const std::filesystem::path& library,
                                              const std::filesystem::path& model,
                                              std::map<std::string, std::string>& options);

}  // namespace foveal::tflite
