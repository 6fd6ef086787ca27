#include "bringup/match/fits.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "core/memory.h"
#include "foveal/error.h"
#include "ops/fit.h"

namespace foveal::match {
namespace {

constexpr std::array kStrides{32, 64, 16, 128, 8, 14, 28};
constexpr std::array kCropModes{CropMode::center, CropMode::squash, CropMode::border};
/// A crop is looked for that first resizes to between these multiples of the tensor's size.
constexpr double kLeastZoom = 0.5;
constexpr double kMostZoom = 3;
/// Crops to a longer side would be too many to list.
constexpr int kLongestCrop = 4096;
constexpr Size kDetrSides{800, 1333};

/// The number with the fewest decimals that lies strictly between two others.
double shortest_between(double low, double high) {
  for (double scale = 10;; scale *= 10) {
    const double middle = std::round((low + high) / 2 * scale) / scale;
    if (middle > low && middle < high) {
      return middle;
    }
  }
}

/// A crop_pct for each pair of sides that one can resize to.
std::vector<double> crop_fractions(Size tensor) {
  std::vector<double> fractions;
  for (int percent = 100; percent >= 50; --percent) {
    fractions.push_back(percent / 100.0);
  }
  std::vector<double> steps;
  for (const int side : {tensor.width, tensor.height}) {
    for (int goal = divide_up(side, 2); goal <= side * kMostZoom; ++goal) {
      steps.push_back(static_cast<double>(side) / goal);
    }
  }
  std::ranges::sort(steps);
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (steps[i] - steps[i - 1] > 1e-9) {
      fractions.push_back(shortest_between(steps[i - 1], steps[i]));
    }
  }
  return fractions;
}

class FitLister {
 public:
  FitLister(Size picture, Size tensor)
      : picture_(picture),
        tensor_(tensor),
        short_(std::min(tensor.width, tensor.height)),
        long_(std::max(tensor.width, tensor.height)) {}

  void add_everyday() {
    add({.fit = Fit::none});
    // A size such as 455x256 is nobody's choice: it followed from the picture's.
    const bool looks_chosen = short_ == long_ || (short_ % 8 == 0 && long_ % 8 == 0);
    if (!looks_chosen) {
      add_short_side(kDetrSides.width, kDetrSides.height, 0);
      add_short_side(short_, 0, 0);
    }
    add({.size = tensor_});
    if (short_ != long_) {
      add_letterbox({long_, long_}, kStrides.front());
    }
    add_letterbox(tensor_, 0);
    for (const double fraction : {0.875, 1.0, 0.9, 0.95}) {
      add_crop(CropMode::center, 0, fraction);
    }
    add({.size = tensor_, .fit = Fit::cover});
    fits_.everyday = fits_.placements.size();
  }

  /// Those whose tensor follows the picture's shape, padded up to `stride` if that is not 0.
  void add_following(int stride) {
    if (stride > 0 && (short_ % stride != 0 || long_ % stride != 0)) {
      return;
    }
    add_anchored({.fit = Fit::none, .stride = stride});
    add_short_side(kDetrSides.width, kDetrSides.height, stride);
    for (int padding = 0; padding < std::max(stride, 1); ++padding) {
      const int side = long_ - padding;
      if (stride > 0) {
        add_letterbox({side, side}, stride);
        add_letterbox({tensor_.width - padding, tensor_.height}, stride);
        add_letterbox({tensor_.width, tensor_.height - padding}, stride);
      }
      add_short_side(short_ - padding, 0, stride);
      // Where the limit binds, the short side that was asked for is only known to be larger.
      const int beyond = std::min(round_up(short_ + 1, 100), side);
      add_short_side(beyond, side, stride);
      add_short_side(side, side, stride);
    }
    add_short_side(short_, long_, stride);
  }

  void add_crops() {
    if (long_ > kLongestCrop) {
      return;
    }
    const int unresized = std::min(picture_.width, picture_.height);
    const std::vector fractions = short_ == long_ ? std::vector<double>() : crop_fractions(tensor_);
    for (const CropMode mode : kCropModes) {
      add_crop(mode, 0, 1);
      for (int side = std::ceil(short_ * kLeastZoom); side <= long_ * kMostZoom; ++side) {
        add_crop(mode, side, 1);
      }
      add_crop(mode, unresized, 1);
      add_crop(mode, 0, 0.875);
      for (const double fraction : fractions) {
        add_crop(mode, 0, fraction);
      }
    }
  }

  void add(const PreprocessOptions& recipe) {
    Geometry geometry;
    try {
      geometry = ops::fit_frame(recipe, picture_, {});
    } catch (const Error&) {
      return;  // A sliver, which this recipe would make too long.
    }
    if (geometry.tensor != tensor_) {
      return;
    }
    const bool covers = recipe.fit == Fit::cover;
    const Rect at = covers ? ops::covered(geometry) : geometry.placed;
    const auto [known, is_new] =
        known_.try_emplace({at.x, at.y, at.width, at.height, covers}, fits_.placements.size());
    if (is_new) {
      fits_.placements.push_back(
          {at, covers ? std::optional(ops::cover_box(picture_, tensor_)) : std::nullopt});
    }
    fits_.placements[known->second].recipes.push_back(fits_.recipes.size());
    fits_.recipes.push_back(recipe);
  }

  Fits take() { return std::move(fits_); }

 private:
  void add_anchored(PreprocessOptions recipe) {
    add(recipe);
    if (can_pad(recipe)) {
      recipe.anchor = Anchor::top_left;
      add(recipe);
    }
  }

  void add_letterbox(Size size, int stride) {
    if (std::min(size.width, size.height) < 1) {
      return;
    }
    for (const bool upscale : {true, false}) {
      for (const Rounding rounding : {Rounding::even, Rounding::down}) {
        add_anchored({.size = size,
                      .fit = Fit::letterbox,
                      .rounding = rounding,
                      .upscale = upscale,
                      .stride = stride});
      }
    }
  }

  void add_short_side(int short_side, int max_side, int stride) {
    for (const Rounding rounding : {Rounding::even, Rounding::down}) {
      add_anchored({.fit = Fit::short_side,
                    .short_side = short_side,
                    .rounding = rounding,
                    .stride = stride,
                    .max_side = max_side});
    }
  }

  void add_crop(CropMode mode, int short_side, double fraction) {
    PreprocessOptions recipe{.size = tensor_,
                             .fit = Fit::crop,
                             .short_side = short_side,
                             .crop_pct = fraction,
                             .crop_mode = mode};
    const Rounding usual = rounding_of(recipe);
    for (const Rounding rounding :
         {usual, usual == Rounding::down ? Rounding::even : Rounding::down}) {
      for (const Rounding of_margin : {Rounding::even, Rounding::down}) {
        recipe.rounding = rounding;
        recipe.crop_rounding = of_margin;
        add(recipe);
      }
      if (mode == CropMode::squash) {
        break;
      }
    }
  }

  Size picture_;
  Size tensor_;
  int short_;
  int long_;
  Fits fits_;
  std::map<std::tuple<int, int, int, int, bool>, std::size_t> known_;
};

/// What a crop resizes to first.
Size goal_of(const PreprocessOptions& crop) {
  PreprocessOptions squashed = crop;
  squashed.crop_mode = CropMode::squash;
  return ops::fit_frame(squashed, {1, 1}, {}).placed.size();
}

}  // namespace

Fits list_fits(Size picture, Size tensor, const PreprocessOptions* given) {
  FitLister lister(picture, tensor);
  if (given != nullptr) {
    lister.add({.size = ops::follows_frame(given->fit) ? Size{} : given->size,
                .fit = given->fit,
                .short_side = given->short_side,
                .crop_pct = given->crop_pct,
                .crop_mode = given->crop_mode,
                .anchor = given->anchor,
                .rounding = given->rounding,
                .upscale = given->upscale,
                .stride = given->stride,
                .max_side = given->max_side,
                .crop_rounding = given->crop_rounding});
  }
  lister.add_everyday();
  lister.add_following(0);
  for (const int stride : kStrides) {
    lister.add_following(stride);
  }
  lister.add_crops();
  return lister.take();
}

Rounding rounding_of(const PreprocessOptions& options) {
  if (options.rounding) {
    return *options.rounding;
  }
  if (options.fit != Fit::crop || options.crop_mode != CropMode::center) {
    return Rounding::even;
  }
  const Size goal = goal_of(options);
  return goal.width == goal.height ? Rounding::down : Rounding::even;
}

bool can_pad(const PreprocessOptions& options) {
  if (options.fit == Fit::crop) {
    const Size goal = goal_of(options);
    return options.crop_mode == CropMode::border || goal.width < options.size.width ||
           goal.height < options.size.height;
  }
  return options.fit == Fit::letterbox || (ops::follows_frame(options.fit) && options.stride > 0);
}

std::vector<Rect> behaviour_of(const PreprocessOptions& options) {
  std::vector<Rect> outcomes;
  // Primes, so that roundings show. The first pictures are smaller than any tensor.
  for (const int width : {7, 331, 487, 1013, 4001}) {
    for (const int height : {11, 307, 419, 761, 3001}) {
      const Geometry geometry = ops::fit_frame(options, {width, height}, {});
      outcomes.push_back(geometry.placed);
      outcomes.push_back({0, 0, geometry.tensor.width, geometry.tensor.height});
    }
  }
  return outcomes;
}

}  // namespace foveal::match
