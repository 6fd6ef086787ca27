// The field of each instance's or blob's mask: its area, its outer contour and its runs.

#include "results/fields/instance_masks.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/formats.h"
#include "results/attribute.h"
#include "results/drawing.h"

namespace foveal {

ops::RegionView runs_of(const Detection& detection) {
  return items_in<ops::Run>(detection, "mask_runs", DType::i32);
}

std::span<const std::array<int, 2>> polygon_of(const Detection& detection) {
  using Pixel = std::array<int, 2>;
  return detection.attributes.contains("polygon")
             ? items_in<Pixel>(detection, "polygon", DType::i32)
             : std::span<const Pixel>();
}

void set_mask(Detection& detection, ops::RegionView mask) {
  const std::vector parts = ops::components_of(mask);
  const ops::Contour contour =
      parts.empty() ? ops::Contour()
                    : ops::outer_contour(*std::ranges::max_element(parts, {}, ops::pixels_in));
  std::int64_t pixels = ops::pixels_in(mask);
  detection.attributes["pixels"] = Tensor::copy_of(TensorView::dense(&pixels, DType::i64, {}));
  detection.attributes["polygon"] = tensor_of(std::span(contour), DType::i32);
  detection.attributes["mask_runs"] = tensor_of(mask, DType::i32);
}

Image mask_of(const Detection& detection, Rect area) {
  Image mask({PixelFormat::gray, area.width, area.height});
  ops::paint(runs_of(detection), area, mask);
  return mask;
}

}  // namespace foveal

namespace foveal::fields::instance_masks {
namespace {

constexpr float kOpacity = 0.45F;

double pixels(const Result& result, std::size_t row) {
  return ops::pixels_in(runs_of(result.detections[row]));
}

double length(const Result& result, std::size_t row) {
  return ops::length_of(runs_of(result.detections[row]));
}

double iou_of(ops::RegionView a, ops::RegionView b) {
  const std::int64_t shared = ops::pixels_in_both(a, b);
  const std::int64_t either = ops::pixels_in(a) + ops::pixels_in(b) - shared;
  return either > 0 ? static_cast<double>(shared) / either : 1;
}

ops::Region runs_within(const Detection& detection, const Box& area) {
  ops::Region part;
  for (const auto& [y, begin, end] : runs_of(detection)) {
    const ops::Run cut{y, std::max<int>(begin, area.x1), std::min<int>(end, area.x2)};
    if (y >= area.y1 && y < area.y2 && cut.begin < cut.end) {
      part.push_back(cut);
    }
  }
  return part;
}

Column ragged_column(const char* name, const char* key, std::int64_t values) {
  return {.name = name,
          .key = key,
          .padding = std::byte{0xff},
          .dtype = DType::i32,
          .shape = {-1, values},
          .is_ragged = true};
}

class InstanceMasks final : public Attribute {
 public:
  InstanceMasks()
      : Attribute({{.name = "pixels", .key = "pixels", .dtype = DType::i64},
                   ragged_column("polygon", "polygon", 2),
                   ragged_column("mask_runs", "", 3)}) {}

  [[nodiscard]] std::string_view name() const override { return "instance_masks"; }

  void shift(Detection& detection, int x, int y) const override {
    ops::Region moved;
    for (const ops::Run& run : runs_of(detection)) {
      moved.push_back({run.y + y, run.begin + x, run.end + x});
    }
    set_mask(detection, moved);
  }

  void join(std::span<const AttributePiece> pieces, Detection& object) const override {
    std::vector<ops::Run> all;
    for (const AttributePiece& piece : pieces) {
      std::ranges::copy(runs_of(piece.detection), std::back_inserter(all));
    }
    set_mask(object, ops::united(std::move(all)));
  }

  [[nodiscard]] double similarity(const Detection& a, const Detection& b) const override {
    return iou_of(runs_of(a), runs_of(b));
  }

  [[nodiscard]] double similarity_within(const Detection& a, const Detection& b,
                                         const Box& area) const override {
    return iou_of(runs_within(a, area), runs_within(b, area));
  }

  [[nodiscard]] std::string heading() const override { return "   PIXELS  LENGTH"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    return fmt::format("{:9} {:7.1f}", pixels(result, row), length(result, row));
  }

  void draw_one(const Detection& detection, const Drawing& drawing) const override {
    const Canvas& canvas = drawing.canvas;
    const Color color = color_of(detection.class_id);
    for (const auto& [y, begin, end] : drawing.has_heat ? ops::RegionView() : runs_of(detection)) {
      const bool is_inside = y >= 0 && y < canvas.size().height;
      for (int x = std::max(begin, 0); is_inside && x < std::min(end, canvas.size().width); ++x) {
        canvas.blend(x, y, color, kOpacity);
      }
    }
    const std::span polygon = polygon_of(detection);
    const auto centre = [&](std::size_t i) {
      const auto [x, y] = polygon[i % polygon.size()];
      return Point{x + 0.5F, y + 0.5F};
    };
    for (std::size_t i = 0; i < polygon.size(); ++i) {
      canvas.line(centre(i), centre(i + 1), std::max(drawing.style.line / 2, 1.F), color);
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override {
    using Use = Measure::Use;
    static constexpr std::array kMeasures{
        Measure{"min_length", Use::filter, kLengthHelp, length, 2 * kMaxSide},
        Measure{"min_pixels", Use::filter, "Count only masks that have this many pixels.", pixels,
                1e12},
        Measure{.rule = "pixels",
                .use = Use::sum,
                .help = kPixelsHelp,
                .of = pixels,
                .unit = "pixels",
                .is_optional = true}};
    return kMeasures;
  }
};

}  // namespace

const Field& field() {
  static const InstanceMasks instance;
  return instance;
}

}  // namespace foveal::fields::instance_masks
