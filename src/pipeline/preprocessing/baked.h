#pragma once

// Running a model that `foveal bake` has given its own preprocessing.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "backends/backend.h"
#include "recipe/entry.h"
#include "recipe/table.h"

namespace foveal {

/// The recipe's [baked] table.
struct BakedOptions {
  /// Set if the model's graph does all of [preprocess], and so takes such frames as they are.
  std::optional<ImageSpec> frame;
  /// The input that the model had before.
  Shape tensor_shape;
  DType tensor_dtype = DType::f32;
};

const Table<BakedOptions>& baked_table();

/// The metadata in which a baked model notes, as TOML, the keys that its graph fixes.
inline constexpr std::string_view kBakedNote = "foveal.baked";

/// Whether the key is among those that say what becomes of a frame's pixels, or is the preset.
bool shapes_pixels(std::string_view key);

/// The entries, overridden by a baked model's note. Throws where one of them contradicts it.
Entries with_baked_keys(Entries entries, const ModelInfo& model);

/// The [baked] table, checked against the model and the other keys.
BakedOptions resolve_baked(const Entries& entries, const ModelInfo& model);

/// The model as it was before it was baked, which is what [preprocess] describes.
ModelInfo before_baking(ModelInfo model, const BakedOptions& baked);

/// Whether a graph can take such frames: 8-bit RGB, grey or YUV.
bool is_bakeable(const ImageSpec& frame);

/// As --raw and baked.frame spell it.
std::string raw_text(const ImageSpec& frame);

/// A frame's bytes as a batch of one: [1,H,W,C], or [1,H*3/2,W,1] for planes of YUV.
std::array<std::int64_t, 4> baked_shape(const ImageSpec& frame);

/// Puts a frame into an input of `baked_shape(baked)`. Another format is converted, with a warning
/// if that loses colour. Another size is `bad_image`.
void fill_baked_input(const ImageView& frame, const ImageSpec& baked, const TensorView& input);

/// Converts between any two formats, of which `to` is bakeable. Returns whether the preprocessor
/// reads the same pixels from both.
bool convert_frame(const ImageView& from, const MutableImageView& to);

}  // namespace foveal
