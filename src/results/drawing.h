#pragma once

// What the fields share when they draw.

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "io/draw/canvas.h"
#include "io/draw/font.h"

namespace foveal {

inline constexpr Color kInk{16, 19, 26};
inline constexpr Color kPaper{245, 247, 250};

Color color_of(int class_id);

/// Sizes in pixels, which grow with the image so that it reads the same when fitted to a screen.
struct DrawingStyle {
  explicit DrawingStyle(Size size)
      : font(std::round(std::clamp(std::hypot(size.width, size.height) / 66.0, 9.0,
                                   std::max(9.0, std::min(size.width, size.height) / 12.0)))) {}

  Font font;
  float line = std::round(font.height() / 5);
  float padding = std::round(font.height() / 2);
  float radius = 1.5F * line;
  float row_height = font.height() + 2 * padding;
};

struct LegendRow {
  int class_id = 0;
  std::string label;
  std::string value;
};

/// A copy of a frame, for the fields of a result to draw on.
class Drawing {
 public:
  explicit Drawing(const Image& rgb) : canvas(rgb), style(rgb.size()) {}

  /// A class's label, cut short if it is wider than `room`, or its number if that cannot be drawn.
  [[nodiscard]] std::string caption(int class_id, std::string_view label, float room) const;

  const Canvas canvas;
  const DrawingStyle style;
  /// A heat map has coloured the masks' pixels, so they need only their outlines.
  bool has_heat = false;
  /// Drawn last, in the top left corner.
  std::vector<LegendRow> legend;
};

}  // namespace foveal
