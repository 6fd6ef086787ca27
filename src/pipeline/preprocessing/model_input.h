#pragma once

#include <cstdint>
#include <optional>

#include "backends/backend.h"
#include "pipeline/preprocessing/keys.h"

namespace foveal {

/// The input that takes the image. Throws unless it has three or four axes that could.
const TensorInfo& image_input(const ModelInfo& model);

/// Nothing for an input that takes any.
inline std::optional<std::int64_t> fixed_batch(const TensorInfo& input) {
  const std::int64_t batch = input.shape.size() == 4 ? input.shape[0] : 1;
  return batch > 0 ? std::optional(batch) : std::nullopt;
}

/// Overrides `options` with what the model fixes: size, channel count, layout and type. Throws
/// where a key that is `given` contradicts it, or where its layout cannot be known.
void fit_to_model(const ModelInfo& model, const Stated<PreprocessSettings>& given,
                  PreprocessOptions& options);

}  // namespace foveal
