#include "io/draw/font.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numbers>
#include <utility>
#include <vector>

#include "io/unicode.h"

namespace foveal {
namespace {

constexpr float kCapHeight = 14;
/// From one glyph's rightmost pen position to the next one's leftmost.
constexpr float kGap = 4;

/// The pen's paths, from ' ' to '~'. A point is x,y on a grid whose baseline is y = 0: small
/// letters reach 10, capitals 14 and descenders -4. '|' lifts the pen. A point after '~' is a
/// corner that the pen rounds off, and between two such corners the pen passes through the middle.
constexpr std::array<std::string_view, 95> kPaths = {
    "",
    "0,14 0,5 | 0,0 0,1",                                                             // !
    "0,14 0,10 | 4,14 4,10",                                                          // "
    "2,0 4,14 | 7,0 9,14 | 1,10 11,10 | 0,4 10,4",                                    // #
    "8,11 ~7,13 4,13 ~0,13 ~0,8 4,7 ~8,6 ~8,1 4,1 ~1,1 0,3 | 4,15 4,-1",              // $
    "2,14 ~0,14 ~0,9 ~4,9 ~4,14 2,14 | 11,5 ~9,5 ~9,0 ~13,0 ~13,5 11,5 | 2,0 11,14",  // %
    "11,0 3,9 ~1,11 2,13 ~3,14 5,14 ~8,14 ~8,10 4,8 ~0,6 ~0,0 4,0 ~9,0 10,6",         // &
    "0,14 0,10",                                                                      // '
    "3,15 ~0,12 ~0,0 3,-3",                                                           // (
    "0,15 ~3,12 ~3,0 0,-3",                                                           // )
    "3,14 3,7 | 0,12 6,9 | 0,9 6,12",                                                 // *
    "0,6 8,6 | 4,10 4,2",                                                             // +
    "1,1 0,-3",                                                                       // ,
    "0,6 5,6",                                                                        // -
    "0,0 0,1",                                                                        // .
    "0,-1 6,15",                                                                      // /
    "4,14 ~0,14 ~0,0 ~8,0 ~8,14 4,14",                                                // 0
    "0,11 4,14 4,0",                                                                  // 1
    "0,11 ~1,14 4,14 ~8,14 8,10 ~8,8 5,5 0,0 8,0",                                    // 2
    "0,12 ~1,14 4,14 ~8,14 ~8,8 3,8 ~8,8 ~8,0 4,0 ~1,0 0,2",                          // 3
    "7,0 7,14 0,4 9,4",                                                               // 4
    "7,14 1,14 0,8 ~2,9 4,9 ~8,9 ~8,0 4,0 ~1,0 0,2",                                  // 5
    "7,13 ~6,14 5,14 ~0,14 0,5 ~0,0 ~8,0 ~8,9 ~0,9 0,5",                              // 6
    "0,14 8,14 2,0",                                                                  // 7
    "4,8 ~0,8 ~0,0 ~8,0 ~8,8 4,8 ~0,9 0,11 ~1,14 4,14 ~7,14 8,11 ~8,9 4,8",           // 8
    "1,1 ~2,0 3,0 ~8,0 8,9 ~8,14 ~0,14 ~0,5 ~8,5 8,9",                                // 9
    "0,0 0,1 | 0,8 0,9",                                                              // :
    "1,1 0,-3 | 1,8 1,9",                                                             // ;
    "8,11 0,6 8,1",                                                                   // <
    "0,9 8,9 | 0,4 8,4",                                                              // =
    "0,11 8,6 0,1",                                                                   // >
    "0,12 ~1,14 4,14 ~7,14 7,11 ~7,9 5,8 ~3,7 3,5 | 3,0 3,1",                         // ?
    "10,6 ~10,9 ~4,9 ~4,3 ~10,3 10,6 ~10,2 ~14,2 ~14,13 ~0,13 ~0,-2 9,-2",            // @
    "0,0 5,14 6,14 11,0 | 2,4 9,4",                                                   // A
    "0,0 0,14 4,14 ~8,14 ~8,8 4,8 ~9,8 ~9,0 4,0 0,0 | 0,8 4,8",                       // B
    "11,12 ~9,14 6,14 ~0,14 ~0,0 6,0 ~9,0 11,2",                                      // C
    "0,0 0,14 4,14 ~10,14 ~10,0 4,0 0,0",                                             // D
    "8,14 0,14 0,0 8,0 | 0,7 7,7",                                                    // E
    "8,14 0,14 0,0 | 0,7 7,7",                                                        // F
    "11,12 ~9,14 6,14 ~0,14 ~0,0 ~11,0 11,6 7,6",                                     // G
    "0,0 0,14 | 10,0 10,14 | 0,7 10,7",                                               // H
    "0,0 4,0 | 0,14 4,14 | 2,0 2,14",                                                 // I
    "7,14 7,4 ~7,0 ~0,0 0,3",                                                         // J
    "0,0 0,14 | 9,14 0,5 | 3,8 9,0",                                                  // K
    "0,14 0,0 8,0",                                                                   // L
    "0,0 0,14 6,3 12,14 12,0",                                                        // M
    "0,0 0,14 10,0 10,14",                                                            // N
    "6,14 ~0,14 ~0,0 ~12,0 ~12,14 6,14",                                              // O
    "0,0 0,14 4,14 ~9,14 ~9,6 4,6 0,6",                                               // P
    "6,14 ~0,14 ~0,0 ~12,0 ~12,14 6,14 | 7,4 12,-1",                                  // Q
    "0,0 0,14 4,14 ~9,14 ~9,6 4,6 0,6 | 5,6 9,0",                                     // R
    "9,12 ~7,14 4,14 ~0,14 ~0,8 4,7 ~9,6 ~9,0 4,0 ~1,0 0,2",                          // S
    "0,14 10,14 | 5,14 5,0",                                                          // T
    "0,14 0,5 ~0,0 ~10,0 10,5 10,14",                                                 // U
    "0,14 5,0 10,14",                                                                 // V
    "0,14 4,0 8,13 12,0 16,14",                                                       // W
    "0,0 10,14 | 0,14 10,0",                                                          // X
    "0,14 5,6 10,14 | 5,6 5,0",                                                       // Y
    "0,14 9,14 0,0 9,0",                                                              // Z
    "3,15 0,15 0,-3 3,-3",                                                            // [
    "0,15 6,-1",                                                                      // backslash
    "0,15 3,15 3,-3 0,-3",                                                            // ]
    "0,9 4,14 8,9",                                                                   // ^
    "0,-2 7,-2",                                                                      // _
    "0,15 2,12",                                                                      // `
    "1,9 ~2,10 4,10 ~8,10 8,6 8,0 | 8,6 4,6 ~0,6 ~0,0 3,0 ~7,0 8,4",                  // a
    "0,14 0,0 | 0,5 ~0,10 ~8,10 ~8,0 ~0,0 0,5",                                       // b
    "7,9 ~6,10 4,10 ~0,10 ~0,0 4,0 ~6,0 7,1",                                         // c
    "8,14 8,0 | 8,5 ~8,10 ~0,10 ~0,0 ~8,0 8,5",                                       // d
    "0,5 8,5 ~8,10 ~0,10 ~0,0 4,0 ~6,0 7,1",                                          // e
    "2,0 2,11 ~2,14 5,14 | 0,10 5,10",                                                // f
    "8,10 8,0 ~8,-4 4,-4 ~2,-4 1,-3 | 8,5 ~8,10 ~0,10 ~0,0 ~8,0 8,5",                 // g
    "0,14 0,0 | 0,5 ~0,10 ~8,10 8,6 8,0",                                             // h
    "0,0 0,10 | 0,14 0,14",                                                           // i
    "2,10 2,-2 ~2,-4 0,-4 | 2,14 2,14",                                               // j
    "0,14 0,0 | 7,10 0,3 | 3,6 7,0",                                                  // k
    "0,14 0,2 ~0,0 2,0",                                                              // l
    "0,10 0,0 | 0,6 ~0,10 ~7,10 7,6 7,0 | 7,6 ~7,10 ~14,10 14,6 14,0",                // m
    "0,10 0,0 | 0,5 ~0,10 ~8,10 8,6 8,0",                                             // n
    "0,5 ~0,10 ~9,10 ~9,0 ~0,0 0,5",                                                  // o
    "0,10 0,-4 | 0,5 ~0,10 ~8,10 ~8,0 ~0,0 0,5",                                      // p
    "8,10 8,-4 | 8,5 ~8,10 ~0,10 ~0,0 ~8,0 8,5",                                      // q
    "0,10 0,0 | 0,5 ~0,10 5,10",                                                      // r
    "7,9 ~5,10 3,10 ~0,10 ~0,6 3,5 ~7,4 ~7,0 4,0 ~1,0 0,1",                           // s
    "2,13 2,3 ~2,0 5,0 | 0,10 5,10",                                                  // t
    "8,0 8,10 | 8,5 ~8,0 ~0,0 0,4 0,10",                                              // u
    "0,10 4,0 8,10",                                                                  // v
    "0,10 3,0 6,9 9,0 12,10",                                                         // w
    "0,0 8,10 | 0,10 8,0",                                                            // x
    "0,10 4,0 | 8,10 3,-2 ~2,-4 0,-4",                                                // y
    "0,10 7,10 0,0 7,0",                                                              // z
    "5,15 ~2,15 ~2,6 0,6 ~2,6 ~2,-3 5,-3",                                            // {
    "0,15 0,-3",                                                                      // |
    "0,15 ~3,15 ~3,6 5,6 ~3,6 ~3,-3 0,-3",                                            // }
    "0,6 ~2,9 ~6,4 8,7",                                                              // ~
};

struct Glyph {
  std::vector<Stroke> strokes;
  float width = 0;
};

/// A rational Bezier curve of weight 1 / sqrt(2), which in a right angle is a quarter ellipse.
void add_curve(Point from, Point corner, Point to, std::vector<Stroke>& strokes) {
  constexpr int kSteps = 8;
  Point pen = from;
  for (int step = 1; step <= kSteps; ++step) {
    const float t = static_cast<float>(step) / kSteps;
    const float a = (1 - t) * (1 - t);
    const float b = std::numbers::sqrt2_v<float> * t * (1 - t);
    const float c = t * t;
    const Point next{(a * from.x + b * corner.x + c * to.x) / (a + b + c),
                     (a * from.y + b * corner.y + c * to.y) / (a + b + c)};
    strokes.push_back({std::exchange(pen, next), next});
  }
}

/// Reads x,y.
Point parse_point(std::string_view word) {
  int x = 0;
  int y = 0;
  const char* comma = std::from_chars(word.data(), word.data() + word.size(), x).ptr;
  std::from_chars(comma + 1, word.data() + word.size(), y);
  return {static_cast<float>(x), static_cast<float>(y)};
}

Glyph parse_glyph(std::string_view path) {
  Glyph glyph{.width = path.empty() ? 2.F : 0.F};
  std::optional<Point> pen;
  std::optional<Point> corner;
  while (!path.empty()) {
    const std::string_view word = path.substr(0, path.find(' '));
    path.remove_prefix(std::min(path.size(), word.size() + 1));
    if (word == "|") {
      pen.reset();
      continue;
    }
    const bool is_corner = word.starts_with('~');
    const Point point = parse_point(word.substr(is_corner ? 1 : 0));
    glyph.width = std::max(glyph.width, point.x);
    if (pen && corner) {
      const Point middle{(corner->x + point.x) / 2, (corner->y + point.y) / 2};
      add_curve(*pen, *corner, is_corner ? middle : point, glyph.strokes);
      pen = glyph.strokes.back().to;
    } else if (!is_corner) {
      if (pen) {
        glyph.strokes.push_back({*pen, point});
      }
      pen = point;
    }
    corner = is_corner ? std::optional(point) : std::nullopt;
  }
  return glyph;
}

const Glyph& glyph_of(char character) {
  static const auto glyphs = [] {
    std::array<Glyph, kPaths.size()> parsed;
    std::ranges::transform(kPaths, parsed.begin(), parse_glyph);
    return parsed;
  }();
  return glyphs.at(character - ' ');
}

}  // namespace

std::optional<std::string> fold_to_ascii(std::string_view text) {
  // The base letters of U+00C0 to U+017F.
  constexpr std::string_view kBases =
      "AAAAAAACEEEEIIIIDNOOOOOxOUUUUYTsaaaaaaaceeeeiiiidnooooo/ouuuuyty"
      "AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL"
      "lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";
  static_assert(kBases.size() == 0x180 - 0xc0);
  // Letters that stand for two, and the second of each.
  constexpr std::u32string_view kLigatures = U"ßÆæŒœĲĳÞþ";
  constexpr std::string_view kSeconds = "sEeEeJjhh";
  const std::optional<std::u32string> characters = decode_utf8(text);
  if (!characters) {
    return std::nullopt;
  }
  std::string folded;
  for (const char32_t character : *characters) {
    const bool is_combining_accent = character >= 0x300 && character < 0x370;
    if (character >= ' ' && character <= '~') {
      folded += static_cast<char>(character);
    } else if (character >= 0xc0 && character < 0x180) {
      folded += kBases[character - 0xc0];
      folded += kSeconds.substr(std::min(kLigatures.find(character), kSeconds.size()), 1);
    } else if (!is_combining_accent) {
      return std::nullopt;
    }
  }
  return folded;
}

Font::Font(float height)
    : height_(height), pen_(std::max(1.25F, height / 7.5F)), unit_((height - pen_) / kCapHeight) {}

float Font::width(std::string_view text) const {
  float units = 0;
  for (const char character : text) {
    units += glyph_of(character).width + kGap;
  }
  return text.empty() ? 0 : (units - kGap) * unit_ + pen_;
}

void Font::draw(const Canvas& canvas, std::string_view text, Point origin, Color color) const {
  Point start{origin.x + pen_ / 2, origin.y - pen_ / 2};
  const auto place = [&](Point p) { return Point{start.x + p.x * unit_, start.y - p.y * unit_}; };
  std::vector<Stroke> strokes;
  for (const char character : text) {
    const Glyph& glyph = glyph_of(character);
    for (const Stroke& stroke : glyph.strokes) {
      strokes.push_back({place(stroke.from), place(stroke.to)});
    }
    start.x += (glyph.width + kGap) * unit_;
  }
  canvas.trace(strokes, pen_, color);
}

}  // namespace foveal
