#include "io/draw/bitmap_font.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>
#include <string_view>

namespace foveal {
namespace {

constexpr int kCapRows = 7;
constexpr int kGridRows = 9;

/// A word for each character from ' ' to '~', and in it a digit of base 32 for each row from the
/// top. A digit's lowest bit is the leftmost dot.
constexpr std::string_view kDots =
    "0 1111101 55 aavavaa 4u5ekf4 jj842pp 255il9m 11 21111112 12222221 525 044v44 00000021 00007 "
    "0000001 4422211 6999996 4654444 698421f 7886887 1999f88 f178896 6117996 f884422 6996996 "
    "699e886 0010001 00200021 042124 00f0f 012421 6984202 ehtlt1e 4ahhvhh 7997997 u11111u fhhhhhf "
    "f11711f f117111 u11phhe hhhvhhh 7222227 8888896 h95359h 111111f hrlhhhh hjjlpph ehhhhhe "
    "7997111 ehhhh9m 7997599 e116887 v444444 hhhhhhe hhhaaa4 hhhllla haa4aah hha4444 vg8421v "
    "31111113 1122244 32222223 25 0000000f 12 0068e9e 1179997 00e111e 88e999e 0069f1e 4272222 "
    "00e999e86 1179999 1011111 202222221 1195359 1111112 00fllll 0079999 0069996 007999711 "
    "00e999e88 0053111 00e1687 0272224 009999e 00hhaa4 00hllla 0099699 009999e86 00f421f 42212224 "
    "11111111 12242221 000a5 ";

/// Empty if the character is no Latin letter.
std::string ascii_spelling(char32_t character) {
  // The base letters of U+00C0 to U+017F.
  constexpr std::string_view kBases =
      "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYTsaaaaaaaceeeeiiiidnooooo/ouuuuyty"
      "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL"
      "lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";
  static_assert(kBases.size() == 0x180 - 0xc0);
  // Letters that stand for two, and the second of each.
  constexpr std::u32string_view kLigatures = U"ßÆæŒœĲĳÞþ";
  constexpr std::string_view kSeconds = "sEeEeJjhh";
  std::string letters;
  if (character >= ' ' && character <= '~') {
    letters += static_cast<char>(character);
  } else if (character >= 0xc0 && character < 0x180) {
    letters += kBases[character - 0xc0];
    letters += kSeconds.substr(std::min(kLigatures.find(character), kSeconds.size()), 1);
  }
  return letters;
}

/// Adds a letter's dots after the first `columns`, and returns the columns with it and a gap.
int append_dots(char letter, int columns, std::array<unsigned, kGridRows>& rows) {
  std::string_view word = kDots;
  for (int skipped = ' '; skipped < letter; ++skipped) {
    word.remove_prefix(word.find(' ') + 1);
  }
  unsigned used = 0;
  for (std::size_t y = 0; word[y] != ' '; ++y) {
    const unsigned dots = word[y] - (word[y] < 'a' ? '0' : 'a' - 10);
    rows[y] |= dots << columns;
    used |= dots;
  }
  return columns + (used == 0 ? 3 : std::bit_width(used) + 1);
}

}  // namespace

std::optional<Glyph> bitmap_glyph(char32_t character, float cap_height) {
  std::array<unsigned, kGridRows> rows{};
  int columns = 0;
  for (const char letter : ascii_spelling(character)) {
    columns = append_dots(letter, columns, rows);
  }
  if (columns == 0) {
    const bool is_combining_accent = character >= 0x300 && character < 0x370;
    return is_combining_accent ? std::optional(Glyph()) : std::nullopt;
  }
  const float dot = cap_height / kCapRows;
  const int width = static_cast<int>(std::lround(columns * dot));
  const int top = -static_cast<int>(std::lround(cap_height));
  Glyph glyph{{0, top, width, static_cast<int>(kGridRows * dot)}, width};
  // Each pixel is the mean of 4x4 samples.
  const auto cell = [&](int pixel, int sample) {
    return static_cast<int>((pixel + (sample + 0.5F) / 4) / dot);
  };
  for (int y = 0; y < glyph.bounds.height; ++y) {
    for (int x = 0; x < width; ++x) {
      unsigned inked = 0;
      for (int sample = 0; sample < 16; ++sample) {
        inked += (rows[cell(y, sample / 4)] >> cell(x, sample % 4)) & 1;
      }
      glyph.coverage.push_back(inked * 255 / 16);
    }
  }
  return glyph;
}

}  // namespace foveal
