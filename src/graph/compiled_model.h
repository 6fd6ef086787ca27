#pragma once

#include <filesystem>
#include <string>

#include "graph/graph.h"
#include "graph/model_format.h"

namespace foveal {

/// What the container of a compiled model says of it. Each may be empty.
struct CompiledModel {
  /// Such as "rk3588".
  std::string chip;
  std::string compiler_version;
  /// Only the inputs and the outputs.
  Graph interface;
};

/// Reads an ExecuTorch, RKNN, OM or HEF file without its runtime. One that is shorter than its
/// header says is `bad_model`, which runtimes report with a bare code, if at all.
CompiledModel read_compiled_model(const std::filesystem::path& path, ModelFormat format);

}  // namespace foveal
