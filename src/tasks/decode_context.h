#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "foveal/preprocess.h"
#include "foveal/result.h"
#include "tasks/options.h"

namespace foveal {

/// What a decoder is made from. All of it must outlive the decoder.
struct DecodeContext {
  const DecodeOptions& options;
  const std::vector<TensorInfo>& outputs;
  const std::vector<std::string>& labels;

  [[nodiscard]] std::string label(int class_id) const;
  /// Whether the labels, if there are any, are for this many classes.
  [[nodiscard]] bool allows_classes(std::int64_t count) const;
  void require_classes(std::int64_t count) const;
  /// Throws `bad_recipe` if there are labels, and none for this class.
  void require_label(int class_id) const;
};

/// The class whose label says that it stands for nothing.
std::optional<int> named_background(const std::vector<std::string>& labels);

}  // namespace foveal
