// The field of a detector's boxes. Each takes its attributes along.

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/formats.h"
#include "results/agreement.h"
#include "results/blobs.h"
#include "results/detections.h"
#include "results/drawing.h"
#include "results/fields/then.h"
#include "results/records.h"

namespace foveal::fields::boxes {
namespace {

/// Boxes that overlap less are two objects, and not one that has moved.
constexpr double kSameObjectIou = 0.3;

bool overlap(const Box& a, const Box& b) {
  return a.x1 < b.x2 && b.x1 < a.x2 && a.y1 < b.y2 && b.y1 < a.y2;
}

/// The first free place for a tag: above its box, inside the top, below, or inside the bottom.
Box place_tag(const Box& box, float width, const DrawingStyle& style, Size image,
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
Box frame_around(const Box& box, const DrawingStyle& style, Size image) {
  // Unlike std::clamp, fmax and fmin also turn NaN into a number.
  const auto snap = [](float value, int limit) {
    return std::fmin(std::fmax(std::round(value), 0.F), static_cast<float>(limit));
  };
  const float grown = style.line / 2;
  return {snap(box.x1 - grown, image.width), snap(box.y1 - grown, image.height),
          snap(box.x2 + grown, image.width), snap(box.y2 + grown, image.height)};
}

/// Each track has a colour of its own, so that a change of id shows.
Color color_for(const Detection& detection) {
  constexpr std::int64_t kWrap = 1 << 30;
  return color_of(detection.track > 0 && detection.attributes.empty()
                      ? static_cast<int>(detection.track % kWrap)
                      : detection.class_id);
}

/// Such as "#7 bolt 0.93, bent 0.88 NG". A line of text takes the place of the label.
std::string tag_text(const Drawing& drawing, const Detection& detection) {
  const DrawingStyle& style = drawing.style;
  const float room = drawing.canvas.size().width - 2 * style.padding;
  const bool is_line =
      !detection.text.empty() && std::ranges::all_of(detection.then, [](const Later& later) {
        return later.result.detections.empty();
      });
  const std::string id = detection.track > 0 ? fmt::format("#{} ", detection.track) : "";
  std::string rest = is_line ? "" : fmt::format(" {:.2f}", detection.score);
  for (const Later& later : detection.then) {
    if (const std::string summary = summary_of(later); !summary.empty()) {
      rest += ", " + drawing.caption(0, summary, room / 3);
    }
  }
  return id +
         drawing.caption(detection.class_id, is_line ? detection.text : detection.label,
                         room - style.font.width(id + rest + " ")) +
         rest;
}

/// Draws its box and its attributes, and returns what its tag is to be put on.
Box draw_object(const Drawing& drawing, const Detection& detection) {
  const Canvas& canvas = drawing.canvas;
  const DrawingStyle& style = drawing.style;
  std::optional<Point> anchor;
  for (const Attribute* attribute : attributes_of(detection)) {
    attribute->draw_one(detection, drawing);
    anchor = anchor ? anchor : attribute->label_anchor(detection);
  }
  if (anchor) {
    return frame_around({anchor->x, anchor->y, anchor->x, anchor->y}, style, canvas.size());
  }
  const Box box = frame_around(detection.box, style, canvas.size());
  // A dark rim keeps a light colour visible on a light scene.
  const float rim = std::ceil(style.line / 3);
  canvas.outline({box.x1 - rim, box.y1 - rim, box.x2 + rim, box.y2 + rim}, style.radius + rim,
                 style.line + 2 * rim, kInk, 0.25F);
  canvas.outline(box, style.radius, style.line, color_for(detection));
  return box;
}

void draw_detections(const Drawing& drawing, const std::vector<Detection>& detections) {
  const Canvas& canvas = drawing.canvas;
  const DrawingStyle& style = drawing.style;
  // The best detection is painted last, but is the first to get a place for its tag.
  std::vector<Box> frames(detections.size());
  for (std::size_t i = detections.size(); i-- > 0;) {
    frames[i] = draw_object(drawing, detections[i]);
  }
  std::vector<Box> tags;
  std::vector<std::string> texts;
  for (const Detection& detection : detections) {
    texts.push_back(tag_text(drawing, detection));
    tags.push_back(place_tag(frames[tags.size()],
                             std::ceil(style.font.width(texts.back()) + 2 * style.padding), style,
                             canvas.size(), tags));
  }
  for (std::size_t i = detections.size(); i-- > 0;) {
    const Box& tag = tags[i];
    const Box& box = frames[i];
    const Color color = color_for(detections[i]);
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

void compare_attributes(const Detection& a, const Detection& b, compare::AnswerCheck& check) {
  const std::vector own = attributes_of(a);
  if (const std::vector others = attributes_of(b); own != others) {
    const Attribute* lone = (own.size() > others.size() ? own : others).front();
    return check.note(1, true, fmt::format("only one has the {} of {}", lone->name(), a.label));
  }
  for (const Attribute* attribute : own) {
    const std::string name(attribute->name());
    const double similarity = attribute->similarity(a, b);
    double& worst = check.figures.similarities.try_emplace(name, 1).first->second;
    worst = std::min(worst, similarity);
    check.note(1 - similarity, similarity < check.limits.min_iou,
               fmt::format("the {} of {} have a similarity of {:.2f}", name, a.label, similarity));
  }
}

void compare_pair(const Detection& a, const Detection& b, double iou, compare::AnswerCheck& check) {
  // A box that is off by 5 % of its size loses about 10 % of its IoU.
  check.weigh(std::max<double>(std::abs(a.score - b.score), (1 - iou) / 2));
  if (check.sets_aside(std::max(a.score, b.score))) {
    return;
  }
  ++check.figures.matched;
  check.figures.box_iou = std::min(check.figures.box_iou.value_or(1), iou);
  check.note(1 - iou, iou < check.limits.min_iou,
             fmt::format("the boxes of {} have an IoU of {:.2f}", a.label, iou));
  check.note_scores(a.label, a.score, b.score);
  compare_attributes(a, b, check);
  compare_later(a, b, check);
}

/// Pairs the boxes of each class, those that overlap most first.
void compare_detections(const std::vector<Detection>& a, const std::vector<Detection>& b,
                        compare::AnswerCheck& check) {
  std::vector<std::tuple<double, std::size_t, std::size_t>> overlaps;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      const double iou = box_iou(a[i].box, b[j].box);
      if (a[i].class_id == b[j].class_id && iou >= std::min(kSameObjectIou, check.limits.min_iou)) {
        overlaps.emplace_back(-iou, i, j);
      }
    }
  }
  std::ranges::sort(overlaps);
  std::vector<bool> is_matched(a.size() + b.size());
  for (const auto& [negated_iou, i, j] : overlaps) {
    if (!is_matched[i] && !is_matched[a.size() + j]) {
      is_matched[i] = is_matched[a.size() + j] = true;
      compare_pair(a[i], b[j], -negated_iou, check);
    }
  }
  for (std::size_t i = 0; i < is_matched.size(); ++i) {
    if (!is_matched[i]) {
      const Detection& alone = i < a.size() ? a[i] : b[i - a.size()];
      check.note_unmatched(alone.label, alone.score, i < a.size());
    }
  }
}

double longer_side(const Result& result, std::size_t row) {
  const Box& box = result.detections[row].box;
  return std::max(box.x2 - box.x1, box.y2 - box.y1);
}

double box_area(const Result& result, std::size_t row) {
  const Box& box = result.detections[row].box;
  return (box.x2 - box.x1) * (box.y2 - box.y1);
}

class Boxes final : public RecordField<Detection> {
 public:
  Boxes() : RecordField("detections", &Result::detections) {
    add_numbers(score_column(), &Detection::score);
    add_numbers({.name = "boxes", .key = "box", .decimals = kPixelDecimals, .dtype = DType::f32},
                &Detection::box);
  }

  [[nodiscard]] std::string_view name() const override { return "boxes"; }

  [[nodiscard]] std::string heading() const override {
    return "SCORE      X1      Y1      X2      Y2";
  }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    const Detection& one = result.detections[row];
    return fmt::format("{:.3f} {:7.1f} {:7.1f} {:7.1f} {:7.1f}", one.score, one.box.x1, one.box.y1,
                       one.box.x2, one.box.y2);
  }

  void draw(const Result& result, Drawing& drawing) const override {
    std::vector<Detection> all = result.detections;
    for_each_later(result, [&](const Later& later) {
      std::ranges::copy(later.result.detections, std::back_inserter(all));
    });
    draw_detections(drawing, all);
  }

  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& options,
                                                   const Reporting& reporting) const override {
    return options.whole_frame && reporting.finds_blobs
               ? "both tile.whole_frame and decode.blobs: the tiles' masks cover the frame"
               : "";
  }
  [[nodiscard]] bool decodes_tile_cores(const Reporting& reporting) const override {
    return reporting.finds_blobs;
  }
  void merge_tiles(const TileGrid& grid, std::span<const Result> tiles, const Reporting& reporting,
                   Result& merged) const override {
    merged.detections = reporting.finds_blobs ? merge_blobs(grid, tiles, reporting.max_rows)
                                              : merge_boxes(grid, tiles, reporting);
    for (const Result& tile : tiles) {
      merged.full_list = fuller(merged.full_list, tile.full_list);
    }
    merged.full_list = fuller(merged.full_list, full_at(merged.detections, reporting.max_rows));
  }

  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    // An anomaly compares its own regions.
    if (!a.anomaly || !b.anomaly) {
      compare_detections(a.detections, b.detections, check);
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override {
    using Use = Measure::Use;
    static constexpr std::array kMeasures{
        score_measure<&Result::detections>(Use::filter),
        Measure{"min_size", Use::filter, "Count only boxes whose longer side has this many pixels.",
                longer_side, kMaxSide},
        Measure{"min_area", Use::filter, "Count only boxes that cover this many pixels.", box_area,
                1e12},
        Measure{.rule = "count",
                .use = Use::count,
                .help = "How many boxes of each class a good frame has. Default: 0.",
                .of = [](const Result&, std::size_t) { return 1.0; },
                .unit = "found"}};
    return kMeasures;
  }
};

}  // namespace

const Field& field() {
  static const Boxes instance;
  return instance;
}

}  // namespace foveal::fields::boxes
