#pragma once

// Which preprocessing made a tensor from an image.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bringup/progress.h"
#include "foveal/recipe.h"

namespace foveal::match {

struct Options {
  /// A recipe to compare with. What the image cannot tell is taken from it, and the recipe that is
  /// found keeps its other tables.
  std::optional<Recipe> recipe;
};

enum class Verdict {
  exact,     ///< The recipe gives the very bits of the tensor.
  rounding,  ///< The same pixels, normalised with other floating-point rounding.
  close,     ///< No recipe fits, but the nearest shows the same picture in the same place.
  far,       ///< Nothing comes near.
};

std::string_view name(Verdict verdict);

/// A key, such as "preprocess.fit", with its value as TOML.
struct Setting {
  std::string key;
  std::string value;
};

/// A key that this image does not settle. One warning names them all.
struct Doubt {
  std::string key;
  std::string taken;
  /// Some other values that give the same tensor.
  std::vector<std::string> others;
  std::string advice;
};

struct Difference {
  std::string key;
  std::string given;
  std::string found;
};

/// The tensor against what the recipe makes of the image, in the tensor's own units.
struct Residual {
  double max_abs = 0;
  double mean_abs = 0;
  /// The root mean square in steps of an 8-bit pixel.
  double rms_levels = 0;
  /// The share of elements that are equal.
  double equal = 0;
};

struct Diagnosis {
  /// "padding", "curve", "float-resize", "rounding", "detail", "gray", "crop" or "unrelated".
  std::string cause;
  std::string text;
};

struct Report {
  Verdict verdict = Verdict::far;
  /// The one that fits, or else the nearest.
  Recipe recipe;
  /// Those of its keys that were worked out.
  std::vector<Setting> settings;
  /// Empty unless one fits, with at most another size, stride, layout or type.
  std::string preset;
  DType dtype = DType::f32;
  Shape shape;
  Geometry geometry;
  Residual error;
  /// Set if no recipe fits.
  std::optional<Diagnosis> diagnosis;
  std::vector<Doubt> doubts;
  /// Set if a recipe was given, and it says how to preprocess.
  std::optional<std::vector<Difference>> differences;

  [[nodiscard]] bool fits() const { return verdict <= Verdict::rounding; }
};

/// The tensor holds one image: [1,C,H,W] or [1,H,W,C] with C of 1 or 3, with or without its axes
/// of 1, as f64, f32, f16, u8 or i8. Anything else is `bad_argument`.
Report match(const ImageView& image, const Tensor& tensor, const Options& options = {},
             const Progress& progress = {});

/// From a file, this also notices a loader that ignored the EXIF orientation.
Report match(const std::filesystem::path& image, const Tensor& tensor, const Options& options = {},
             const Progress& progress = {});

/// Throws if `output` is the recipe of a model that the found one would not name.
void require_replaceable(const std::filesystem::path& output, const Options& options);

/// One line of JSON, without its line end. `output` is where the recipe was saved, if it was.
std::string to_json(const Report& report, const std::filesystem::path& output = {});

}  // namespace foveal::match
