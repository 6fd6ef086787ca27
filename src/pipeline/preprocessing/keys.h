#pragma once

// The keys of [input] and [preprocess].

#include <optional>
#include <string>
#include <vector>

#include "foveal/io.h"
#include "foveal/preprocess.h"
#include "recipe/table.h"

namespace foveal {

/// The recipe's [input] table.
struct InputSettings : ReadOptions {
  int reduce = 1;
};

/// The recipe's [preprocess] table, before a model has completed it.
struct PreprocessSettings : PreprocessOptions {
  /// An integer input takes the pixel bytes, and not their normalised values.
  bool quantize_pixels = false;
  /// Whether `device` is left to follow the model.
  bool has_auto_device = true;
};

const Table<InputSettings>& input_table();
const Table<PreprocessSettings>& preprocess_table();

namespace values {

/// A list of tables, each with an `op`. Throws for a wrong one, naming its line.
struct Steps {
  static std::string expects() { return "a list of tables, each with an op"; }
  static std::optional<std::vector<Step>> read(const Entry& entry);
};

const Choice<Resize>& resize_modes();
const Choice<Flip>& flips();
const Choice<DType>& tensor_types();

}  // namespace values

}  // namespace foveal
