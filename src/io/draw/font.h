#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/draw/canvas.h"
#include "io/draw/glyph_cache.h"

namespace foveal {

/// Draws a line of UTF-8 text at one size, glyph after glyph from the left. Thread-safe.
class Font {
 public:
  /// Capital letters are `height` pixels tall.
  explicit Font(float height, GlyphCache& glyphs = GlyphCache::shared())
      : height_(height), glyphs_(&glyphs) {}

  [[nodiscard]] float height() const { return height_; }

  /// The text, or nothing if it would not be drawn as written: it is not UTF-8, no font has one of
  /// its characters, or its script needs shaping. Warns once for each of these causes.
  [[nodiscard]] std::optional<std::string> drawable(std::string_view text) const;

  /// Like `draw`, it leaves out the characters that no font has.
  [[nodiscard]] float width(std::string_view text) const;

  /// `origin` is the left end of the baseline, and is rounded to a whole pixel.
  void draw(const Canvas& canvas, std::string_view text, Point origin, Color color) const;

 private:
  float height_;
  GlyphCache* glyphs_;
};

}  // namespace foveal
