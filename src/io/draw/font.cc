#include "io/draw/font.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "io/unicode.h"

namespace foveal {
namespace {

/// Whether its script runs from the right, or joins or reorders its letters.
bool needs_shaping(char32_t character) {
  constexpr auto kBlocks = std::to_array<std::pair<char32_t, char32_t>>({
      {0x0590, 0x0dff},    // Hebrew, Arabic and the Indic scripts
      {0x0f00, 0x109f},    // Tibetan and Myanmar
      {0x1100, 0x11ff},    // Hangul in separate letters
      {0x1780, 0x18af},    // Khmer and Mongolian
      {0xfb1d, 0xfdff},    // presentation forms of Hebrew and Arabic
      {0xfe70, 0xfefc},    // more of Arabic
      {0x10800, 0x11fff},  // historic scripts of both kinds
      {0x1e800, 0x1efff},  // Adlam and other scripts from the right
  });
  return std::ranges::any_of(kBlocks, [&](const auto& block) {
    return character >= block.first && character <= block.second;
  });
}

std::u32string characters_of(std::string_view text) {
  return decode_utf8(mend_utf8(text)).value_or(U"");
}

}  // namespace

std::optional<std::string> Font::drawable(std::string_view text) const {
  const std::optional<std::u32string> characters = decode_utf8(text);
  if (!characters) {
    warn_once("text that is not UTF-8", "cannot draw a label that is not UTF-8");
    return std::nullopt;
  }
  for (const char32_t character : *characters) {
    const auto code = static_cast<std::uint32_t>(character);
    if (needs_shaping(character)) {
      warn_once("text to shape",
                fmt::format("cannot draw a label with U+{:04X}: Foveal does not shape scripts such "
                            "as Arabic, Hebrew and Devanagari",
                            code));
      return std::nullopt;
    }
    if (glyphs_->find(character, height_) == nullptr) {
      warn_once("text with no font",
                fmt::format("cannot draw a label with U+{:04X}, which no font has; install one, "
                            "such as fonts-noto-cjk for Chinese, Japanese and Korean",
                            code));
      return std::nullopt;
    }
  }
  return std::string(text);
}

float Font::width(std::string_view text) const {
  float width = 0;
  for (const char32_t character : characters_of(text)) {
    const std::shared_ptr<const Glyph> glyph = glyphs_->find(character, height_);
    width += glyph ? glyph->advance : 0;
  }
  return width;
}

void Font::draw(const Canvas& canvas, std::string_view text, Point origin, Color color) const {
  int x = static_cast<int>(std::lround(origin.x));
  const int y = static_cast<int>(std::lround(origin.y));
  for (const char32_t character : characters_of(text)) {
    if (const std::shared_ptr<const Glyph> glyph = glyphs_->find(character, height_)) {
      const Rect& bounds = glyph->bounds;
      canvas.stamp({x + bounds.x, y + bounds.y, bounds.width, bounds.height}, glyph->coverage,
                   color);
      x += glyph->advance;
    }
  }
}

}  // namespace foveal
