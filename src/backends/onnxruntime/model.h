#pragma once

#include "backends/backend.h"

namespace foveal::ort {

std::unique_ptr<Model> load_model(const std::filesystem::path& path, const RunOptions& options);

}  // namespace foveal::ort
