#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "core/fail.h"
#include "core/formats.h"
#include "foveal/io.h"
#include "foveal/ops.h"
#include "io/draw/canvas.h"
#include "io/draw/font.h"
#include "io/labels.h"

namespace foveal {
namespace {

/// Neighbours differ most in hue, and all are light enough for text in kInk.
constexpr std::array kPalette = std::to_array<Color>({
    {255, 196, 46},   // amber
    {64, 200, 255},   // sky
    {255, 118, 130},  // coral
    {84, 226, 150},   // mint
    {190, 154, 255},  // violet
    {255, 148, 66},   // orange
    {58, 224, 214},   // teal
    {255, 138, 216},  // pink
    {186, 230, 70},   // lime
    {134, 168, 255},  // periwinkle
    {240, 214, 168},  // sand
});
constexpr Color kInk{16, 19, 26};
constexpr Color kPaper{245, 247, 250};
constexpr float kMaskOpacity = 0.45F;

Color color_of(int class_id) { return kPalette[static_cast<unsigned>(class_id) % kPalette.size()]; }

/// Sizes in pixels, which grow with the image so that it reads the same when fitted to a screen.
struct Style {
  explicit Style(Size size)
      : font(std::round(std::clamp(std::hypot(size.width, size.height) / 66.0, 9.0,
                                   std::max(9.0, std::min(size.width, size.height) / 12.0)))) {}

  Font font;
  float line = std::round(font.height() / 5);
  float padding = std::round(font.height() / 2);
  float radius = 1.5F * line;
  float row_height = font.height() + 2 * padding;
};

/// A class's name, cut short if it is wider than `room`, or its number if that cannot be drawn.
std::string caption(int class_id, std::string_view label, const Font& font, float room) {
  std::string name = font.drawable(label).value_or("");
  if (name.empty()) {
    return fmt::format("#{}", class_id);
  }
  if (font.width(name) <= room) {
    return name;
  }
  std::size_t kept = 0;
  for (std::size_t end = 1; end <= std::min<std::size_t>(name.size(), 256); ++end) {
    const bool splits_character = (name[end] & 0xc0) == 0x80;
    if (!splits_character) {
      if (kept > 0 && font.width(name.substr(0, end) + "..") > room) {
        break;
      }
      kept = end;
    }
  }
  return name.substr(0, kept) + "..";
}

bool overlap(const Box& a, const Box& b) {
  return a.x1 < b.x2 && b.x1 < a.x2 && a.y1 < b.y2 && b.y1 < a.y2;
}

/// The first free place for a tag: above its box, inside the top, below, or inside the bottom.
Box place_tag(const Box& box, float width, const Style& style, Size image,
              const std::vector<Box>& taken) {
  const float height = style.row_height;
  const float x = std::max(0.F, std::min(box.x1, static_cast<float>(image.width) - width));
  std::optional<Box> crowded;
  for (const float y :
       {box.y1 - height + style.line, box.y1, box.y2 - style.line, box.y2 - height}) {
    const Box tag{x, y, x + width, y + height};
    if (y < 0 || tag.y2 > static_cast<float>(image.height)) {
      continue;
    }
    if (std::ranges::none_of(taken, [&](const Box& other) { return overlap(tag, other); })) {
      return tag;
    }
    crowded = crowded.value_or(tag);
  }
  return crowded.value_or(Box{x, 0, x + width, height});
}

/// The outer edge of a box's frame: on whole pixels, around the object, and inside the image.
Box frame_around(const Box& box, const Style& style, Size image) {
  // Unlike std::clamp, fmax and fmin also turn NaN into a number.
  const auto snap = [](float value, int limit) {
    return std::fmin(std::fmax(std::round(value), 0.F), static_cast<float>(limit));
  };
  const float grown = style.line / 2;
  return {snap(box.x1 - grown, image.width), snap(box.y1 - grown, image.height),
          snap(box.x2 + grown, image.width), snap(box.y2 + grown, image.height)};
}

void draw_detections(const Canvas& canvas, const Style& style,
                     const std::vector<Detection>& detections) {
  // The best detection is painted last, but is the first to get a place for its tag.
  for (const Detection& detection : std::views::reverse(detections)) {
    const Box box = frame_around(detection.box, style, canvas.size());
    // A dark rim keeps a light colour visible on a light scene.
    const float rim = std::ceil(style.line / 3);
    canvas.outline({box.x1 - rim, box.y1 - rim, box.x2 + rim, box.y2 + rim}, style.radius + rim,
                   style.line + 2 * rim, kInk, 0.25F);
    canvas.outline(box, style.radius, style.line, color_of(detection.class_id));
  }
  std::vector<Box> tags;
  std::vector<std::string> texts;
  for (const Detection& detection : detections) {
    const std::string score = fmt::format(" {:.2f}", detection.score);
    const float room = canvas.size().width - 2 * style.padding - style.font.width(score + " ");
    texts.push_back(caption(detection.class_id, detection.label, style.font, room) + score);
    tags.push_back(place_tag(frame_around(detection.box, style, canvas.size()),
                             std::ceil(style.font.width(texts.back()) + 2 * style.padding), style,
                             canvas.size(), tags));
  }
  for (std::size_t i = detections.size(); i-- > 0;) {
    const Box& tag = tags[i];
    const Box box = frame_around(detections[i].box, style, canvas.size());
    const Color color = color_of(detections[i].class_id);
    canvas.fill(tag, style.radius, color);
    if (tag.x1 == box.x1) {
      // Fills the notch between two round corners, so that the tag and the frame are one shape.
      canvas.fill({box.x1, std::min(tag.y1, box.y1) + style.radius, box.x1 + style.line,
                   std::max(tag.y2, box.y2) - style.radius},
                  0, color);
    }
    style.font.draw(canvas, texts[i], {tag.x1 + style.padding, tag.y2 - style.padding}, kInk);
  }
}

/// Tints each class but `background`, and draws its border solid.
template <class Sample>
void draw_mask(const Canvas& canvas, const Style& style, const ImageView& mask, int background) {
  const auto class_at = [&](int x, int y) -> int {
    const auto* row = reinterpret_cast<const Sample*>(mask.row(std::clamp(y, 0, mask.height - 1)));
    return row[std::clamp(x, 0, mask.width - 1)];
  };
  const int reach = static_cast<int>(std::ceil(style.line / 2));
  for (int y = 0; y < mask.height; ++y) {
    for (int x = 0; x < mask.width; ++x) {
      const int id = class_at(x, y);
      if (id == background || id == std::numeric_limits<Sample>::max()) {
        continue;
      }
      const bool is_border = class_at(x - reach, y) != id || class_at(x + reach, y) != id ||
                             class_at(x, y - reach) != id || class_at(x, y + reach) != id;
      canvas.blend(x, y, color_of(id), is_border ? 1 : kMaskOpacity);
    }
  }
}

/// Darkens and hatches the pixels whose centres lie outside `seen`. The light stripes show on a
/// dark scene too.
void draw_unseen(const Canvas& canvas, const Style& style, const Box& seen) {
  const int stripe = static_cast<int>(style.line);
  for (int y = 0; y < canvas.size().height; ++y) {
    const bool row_is_seen = y + 0.5F >= seen.y1 && y + 0.5F <= seen.y2;
    for (int x = 0; x < canvas.size().width; ++x) {
      if (!row_is_seen || x + 0.5F < seen.x1 || x + 0.5F > seen.x2) {
        const bool is_stripe = (x + y) / stripe % 6 == 0;
        canvas.blend(x, y, is_stripe ? kPaper : kInk, is_stripe ? 0.25F : 0.55F);
      }
    }
  }
}

struct LegendRow {
  int class_id = 0;
  std::string label;
  std::string value;
};

/// A dark panel in the top left corner, with as many of the rows as fit.
void draw_legend(const Canvas& canvas, const Style& style, std::vector<LegendRow> rows) {
  const Font& font = style.font;
  const float margin = font.height();
  const float pitch = std::round(1.8F * font.height());
  const float free_height = static_cast<float>(canvas.size().height) - 4 * margin - font.height();
  rows.resize(
      std::min(rows.size(), 1 + static_cast<std::size_t>(std::max(0.F, free_height / pitch))));
  const float name_x = 2 * margin + font.height() + style.padding;
  const float value_width = font.width("100.0%") + style.padding;
  const float room = static_cast<float>(canvas.size().width) - name_x - value_width - 2 * margin;
  float right = 0;
  for (LegendRow& row : rows) {
    row.label = caption(row.class_id, row.label, font, room);
    right = std::max(right, std::ceil(name_x + font.width(row.label) + value_width));
  }
  float baseline = 2 * margin + font.height();
  const float bottom = baseline + static_cast<float>(rows.size() - 1) * pitch + margin;
  canvas.fill({margin, margin, right + margin, bottom}, style.padding, kInk, 0.8F);
  for (const LegendRow& row : rows) {
    const Color color = color_of(row.class_id);
    canvas.fill({2 * margin, baseline - font.height(), 2 * margin + font.height(), baseline},
                style.radius, color);
    font.draw(canvas, row.label, {name_x, baseline}, kPaper);
    font.draw(canvas, row.value, {right - font.width(row.value), baseline}, color);
    baseline += pitch;
  }
}

/// The class to leave untinted, or -1. A result that no decoder made has only its labels to go by.
int background_class(const Result& result) {
  const auto named = std::ranges::find_if(result.segments, [](const Segment& segment) {
    return names_background(segment.label) || (segment.class_id == 0 && segment.label == "0");
  });
  return result.background.value_or(named == result.segments.end() ? -1 : named->class_id);
}

}  // namespace

Image draw(const ImageView& frame, const Result& result) {
  validate(frame);
  Image image({PixelFormat::rgb, frame.width, frame.height});
  ops::cvt_color(frame, image);
  const Canvas canvas(image);
  const Style style(image.size());
  if (result.seen) {
    draw_unseen(canvas, style, *result.seen);
  }

  std::vector<LegendRow> legend;
  legend.reserve(result.classes.size() + result.segments.size());
  for (const Classification& top : result.classes) {
    legend.push_back({top.class_id, top.label, fmt::format("{:.2f}", top.score)});
  }
  if (const Image& mask = result.mask; mask.width > 0) {
    require(mask.format == PixelFormat::gray && mask.size() == frame.size() &&
                (mask.dtype == DType::u8 || mask.dtype == DType::u16),
            "a {} mask does not fit a {} frame", describe(mask), describe(frame));
    const int background = background_class(result);
    const auto tint = mask.dtype == DType::u8 ? draw_mask<std::uint8_t> : draw_mask<std::uint16_t>;
    tint(canvas, style, mask, background);
    for (const Segment& segment : result.segments) {
      const double percent = 100.0 * static_cast<double>(segment.pixels) / mask.width / mask.height;
      if (segment.class_id != background) {
        legend.push_back({segment.class_id, segment.label, fmt::format("{:.1f}%", percent)});
      }
    }
  }
  draw_detections(canvas, style, result.detections);
  if (!legend.empty()) {
    draw_legend(canvas, style, std::move(legend));
  }
  return image;
}

}  // namespace foveal
