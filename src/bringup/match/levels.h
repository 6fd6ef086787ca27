#pragma once

// How a tensor's elements depend on the pixel bytes that a candidate puts under them.

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "bringup/match/target.h"

namespace foveal::match {

/// Sums for a least-squares line of y over x.
struct Moments {
  double n = 0;
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  double yy = 0;

  void add(double at, double value) {
    n += 1;
    x += at;
    y += value;
    xx += at * at;
    xy += at * value;
    yy += value * value;
  }

  /// The sum of y's squared distances from its mean.
  [[nodiscard]] double scatter() const { return n > 0 ? std::max(yy - y * y / n, 0.0) : 0; }
  /// Never below 0, since no recipe inverts a picture.
  [[nodiscard]] double slope() const {
    const double spread = n > 0 ? xx - x * x / n : 0;
    return spread > 1e-6 ? std::max((xy - x * y / n) / spread, 0.0) : 0;
  }
  /// What the line leaves of the scatter.
  [[nodiscard]] double unexplained() const {
    return n > 0 ? std::max(scatter() - slope() * (xy - x * y / n), 0.0) : 0;
  }
};

/// element = slope * pixel + intercept
struct Line {
  double slope = 1;
  double intercept = 0;

  [[nodiscard]] double at(double pixel) const { return slope * pixel + intercept; }
};

/// A pixel value that occurs, and an element that it became.
struct Level {
  int pixel;
  float element;
};

struct ChannelMap {
  std::vector<Level> levels;
  /// Its slope is above 0. With one level, or in a flat tensor, that is a guess.
  Line line;
  /// How far floating-point rounding may take an element from the line.
  double tolerance = 0;
  /// The mean element outside the picture, if there are any.
  std::optional<float> padding;
};

/// From better to worse.
enum class Agreement {
  linear,  ///< Each pixel value always becomes the same element, and those lie on a line.
  padded,  ///< So they do, but the padding is not of one value.
  curved,  ///< They do not lie on a line.
  loose,   ///< The pixels are not the tensor's.
};

/// Two pictures count as the same if less than this share of the variance is unexplained.
inline constexpr double kSamePicture = 0.1;

struct Mapping {
  std::vector<ChannelMap> channels;
  Agreement agreement = Agreement::loose;
  /// The share of the tensor's variance that the lines and one padding value leave.
  double unexplained = 1;
  /// What the lines leave within the picture, in steps of a pixel.
  double rms_levels = 0;
  /// The pixels lie between the levels, whose elements are therefore only the line's.
  bool is_unrounded = false;
};

/// `pixels` are RGB or grey planes of the target's size, with the picture in `content`. They are
/// bytes, or f32 if the resize rounds none. Only every `row_step`th row counts.
Mapping map_levels(const Target& target, const Tensor& pixels, Channels order, Rect content,
                   int row_step);

}  // namespace foveal::match
