#pragma once

// Cutting a turned box out of a frame, upright.

#include <cstdint>
#include <vector>

#include "foveal/preprocess.h"
#include "ops/regions/polygon.h"

namespace foveal {

struct TurnedBox {
  ops::Vertex centre;
  /// A unit vector along its width.
  ops::Vertex way;
  double width = 0;
  double height = 0;

  /// Of its upright picture, which has the frame's scale.
  [[nodiscard]] Size size() const;
  [[nodiscard]] Homography to_frame() const;
  /// In the order of a detection's.
  [[nodiscard]] ops::Polygon corners() const;
  /// The whole pixels around it.
  [[nodiscard]] Rect area_in(Size frame) const;
  /// Turns the geometry of its picture into that of the frame.
  [[nodiscard]] Geometry in_frame(Geometry geometry, Size frame) const;
};

/// Keeps its memory from one box to the next.
class Cutter {
 public:
  /// An 8-bit picture that is valid until the next call. Beyond the frame, its edge goes on.
  ImageView cut(const ImageView& frame, const TurnedBox& box);
  /// The same for a region as it lies, in one of the packed formats.
  ImageView convert(const ImageView& frame, Rect region, PixelFormat format);

 private:
  std::vector<std::uint8_t> converted_;
  std::vector<std::uint8_t> upright_;
};

}  // namespace foveal
