#include "results/drawing.h"

#include <fmt/format.h>

#include <array>

#include "core/formats.h"
#include "foveal/io.h"
#include "foveal/ops.h"
#include "results/field.h"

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

/// Darkens and hatches the pixels whose centres lie outside `seen`. The light stripes show on a
/// dark scene too.
void draw_unseen(const Canvas& canvas, const DrawingStyle& style, const Box& seen) {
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

/// A dark panel in the top left corner, with as many of the rows as fit.
void draw_legend(const Drawing& drawing) {
  const Canvas& canvas = drawing.canvas;
  const DrawingStyle& style = drawing.style;
  std::vector<LegendRow> rows = drawing.legend;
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
    row.label = drawing.caption(row.class_id, row.label, room);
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

/// A badge in the top right corner.
void draw_verdict(const Drawing& drawing, bool is_ok) {
  constexpr Color kGreen{22, 140, 76};
  constexpr Color kRed{208, 36, 48};
  const float margin = drawing.style.font.height();
  const Font font(2 * margin);
  const char* text = is_ok ? "OK" : "NG";
  const float right = static_cast<float>(drawing.canvas.size().width) - margin;
  const Box badge{right - std::ceil(font.width(text)) - 2 * margin, margin, right,
                  font.height() + 3 * margin};
  drawing.canvas.fill(badge, drawing.style.padding, is_ok ? kGreen : kRed);
  font.draw(drawing.canvas, text, {badge.x1 + margin, badge.y2 - margin}, kPaper);
}

}  // namespace

Color color_of(int class_id) { return kPalette[static_cast<unsigned>(class_id) % kPalette.size()]; }

std::string Drawing::caption(int class_id, std::string_view label, float room) const {
  const Font& font = style.font;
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

Image draw(const ImageView& frame, const Result& result) {
  validate(frame);
  Image image({PixelFormat::rgb, frame.width, frame.height});
  ops::cvt_color(frame, image);
  Drawing drawing(image);
  if (result.seen) {
    draw_unseen(drawing.canvas, drawing.style, *result.seen);
  }
  for (const Field* field : all_fields()) {
    field->tint(result, drawing);
  }
  for (const Field* field : all_fields()) {
    field->draw(result, drawing);
  }
  if (!drawing.legend.empty()) {
    draw_legend(drawing);
  }
  if (result.verdict) {
    draw_verdict(drawing, result.verdict->ok);
  }
  return image;
}

}  // namespace foveal
