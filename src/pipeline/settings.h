#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "decode/decoder.h"
#include "pipeline/entry.h"

namespace foveal {

/// A recipe's keys as typed values.
struct Settings {
  std::filesystem::path model;
  /// At most one of these is set.
  std::filesystem::path labels_file;
  std::vector<std::string> labels;

  ReadOptions input;
  int reduce = 1;
  PreprocessOptions preprocess;
  /// An integer input takes the pixel bytes, and not their normalised values.
  bool quantize_pixels = false;
  bool preprocess_on_cpu = true;
  DecodeOptions decode;
  RunOptions run;
};

/// The preset's keys and then the entries: all that is known before the model is loaded.
Settings resolve(const Entries& entries);

/// Completes and checks the preprocessing, with what `model` fixes if it is not null.
PreprocessOptions resolve_preprocess(const Entries& entries, const ModelInfo* model);

/// Completes and checks the decoding.
DecodeOptions resolve_decode(const Entries& entries, const ModelInfo& model);

/// The recipe's labels, or else the model's own, or none.
std::vector<std::string> resolve_labels(const Settings& settings, const ModelInfo& model);

}  // namespace foveal
