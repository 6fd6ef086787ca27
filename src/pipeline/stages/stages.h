#pragma once

// A recipe's [[stage]] tables as typed values.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "recipe/keys.h"

namespace foveal {

/// What becomes of the channel axis on the way to a later stage.
enum class Transpose : std::uint8_t { automatic, none, to_nchw, to_nhwc };

struct ModelStage {
  std::filesystem::path model;
  RunOptions run;
  /// Other names for its outputs, in their order; or empty.
  std::vector<std::string> outputs;
  /// For those of its outputs whose shapes leave it open.
  Transpose transpose = Transpose::automatic;
};

/// The key that stands for all of theirs.
KeyInfo stage_key();

/// `first` is the first stage's, which has the recipe's own keys. Empty for a whole model.
std::vector<ModelStage> resolve_stages(const Entries& entries, const RunOptions& first);

/// The whole model's file, or each stage's.
std::vector<std::filesystem::path> model_files(const Entries& entries);

}  // namespace foveal
