#pragma once

// What goes into a model's inputs besides the image.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>
#include "backends/backend.h"
#include "foveal/preprocess.h"
#include "recipe/table.h"

namespace foveal {

/// One [model.inputs.NAME] table.
struct InputSource {
  enum class From { tensor_size, frame_size, scale, constant };

  std::optional<From> from;
  /// Of a size or a scale.
  std::optional<bool> is_height_first;
  /// Of a constant. They repeat to fill the input.
  std::vector<double> values;
};

struct InputSources {
  std::map<std::string, InputSource> by_name;
};

const Table<InputSources>& input_source_table();

struct FurtherInput {
  /// Among the model's.
  std::size_t index;
  TensorInfo info;
  InputSource source;

  [[nodiscard]] bool follows_frame() const {
    return source.from == InputSource::From::frame_size || source.from == InputSource::From::scale;
  }
  /// Whether it can tell each frame of a batch its own values. `batch` is the image's first axis.
  [[nodiscard]] bool serves_batch(std::int64_t batch) const {
    return !follows_frame() ||
           (info.shape.size() > 1 && (info.shape[0] < 0 || info.shape[0] == batch));
  }
  /// What it holds for a batch of these frames, whose tensors have one size.
  [[nodiscard]] Tensor values_for(std::span<const Geometry> frames) const;
};

/// All but the image. Throws `bad_recipe` for one that neither a table nor a well-known name binds,
/// and for a table that does not suit the model.
std::vector<FurtherInput> resolve_further_inputs(const Entries& entries, const ModelInfo& model);

/// For a frame that is as large as its tensor.
inline Geometry unscaled(Size tensor) {
  return {.frame = tensor, .tensor = tensor, .picture = tensor};
}

}  // namespace foveal
