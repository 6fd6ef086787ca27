#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/draw/canvas.h"

namespace foveal {

/// UTF-8 text as printable ASCII, with accented Latin letters folded to their base. Nothing if it
/// has other characters.
std::optional<std::string> fold_to_ascii(std::string_view text);

/// A stroke font for printable ASCII, at one size.
class Font {
 public:
  /// Capital letters are `height` pixels tall.
  explicit Font(float height);

  [[nodiscard]] float height() const { return height_; }
  [[nodiscard]] float width(std::string_view text) const;

  /// `origin` is the left end of the baseline.
  void draw(const Canvas& canvas, std::string_view text, Point origin, Color color) const;

 private:
  float height_;
  /// The pen's width, and the side of a square of the glyphs' grid, in pixels.
  float pen_;
  float unit_;
};

}  // namespace foveal
