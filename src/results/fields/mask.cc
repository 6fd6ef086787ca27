// The field of a segmenter's mask, and of the classes in it.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/formats.h"
#include "io/labels.h"
#include "results/agreement.h"
#include "results/drawing.h"
#include "results/records.h"

namespace foveal::fields::mask {
namespace {

constexpr float kMaskOpacity = 0.45F;
constexpr double kSmallestMaskShare = 1e-3;
/// A smaller class has no steady IoU, but from this many pixels it must be on both sides.
constexpr std::int64_t kSmallestPatch = 25;

/// Tints each class but `background`, and draws its border solid.
template <class Sample>
void draw_mask(const Canvas& canvas, const DrawingStyle& style, const ImageView& mask,
               int background) {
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

/// The class to leave untinted, or -1. A result that no decoder made has only its labels to go by.
int background_class(const Result& result) {
  const auto named = std::ranges::find_if(result.segments, [](const Segment& segment) {
    return names_background(segment.label) || (segment.class_id == 0 && segment.label == "0");
  });
  return result.background.value_or(named == result.segments.end() ? -1 : named->class_id);
}

template <class From, class To>
void paste_core(const Image& from, const Rect& tile, const Rect& core, const Image& to) {
  for (int y = core.y; y < core.y + core.height; ++y) {
    const auto* in = reinterpret_cast<const From*>(from.row(y - tile.y)) + (core.x - tile.x);
    std::copy_n(in, core.width, reinterpret_cast<To*>(to.row(y)) + core.x);
  }
}

/// A pixel takes its class from the tile in which it lies farthest from an edge, and only that tile
/// has counted it.
template <class Sample>
void stitch_masks(const TileGrid& grid, std::span<const Result> results, Result& merged) {
  constexpr Sample kUnseen = std::numeric_limits<Sample>::max();
  const auto [width, height] = grid.frame();
  merged.mask =
      Image({PixelFormat::gray, width, height, sizeof(Sample) > 1 ? DType::u16 : DType::u8});
  std::fill_n(reinterpret_cast<Sample*>(merged.mask.row(0)), std::int64_t{width} * height, kUnseen);
  std::map<int, Segment> segments;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Image& mask = results[i].mask;
    // A map of class numbers is wide only in the tiles that hold a high one.
    const auto paste =
        mask.dtype == DType::u8 ? paste_core<std::uint8_t, Sample> : paste_core<Sample, Sample>;
    paste(mask, grid.tiles()[i], grid.core(i), merged.mask);
    for (const Segment& segment : results[i].segments) {
      segments.try_emplace(segment.class_id, Segment{segment.class_id, segment.label})
          .first->second.pixels += segment.pixels;
    }
  }
  for (const auto& [class_id, segment] : segments) {
    merged.segments.push_back(segment);
  }
  std::ranges::sort(merged.segments, {},
                    [](const Segment& one) { return std::pair(-one.pixels, one.class_id); });
}

std::size_t class_at(const Image& mask, int x, int y) {
  std::uint16_t wide = 0;
  if (mask.dtype == DType::u8) {
    return mask.row(y)[x];
  }
  std::memcpy(&wide, mask.row(y) + x * sizeof(wide), sizeof(wide));
  return wide;
}

std::string segment_label(const Result& a, const Result& b, int class_id) {
  for (const Result* side : {&a, &b}) {
    const auto found = std::ranges::find(side->segments, class_id, &Segment::class_id);
    if (found != side->segments.end()) {
      return found->label;
    }
  }
  return "what the model did not see";
}

/// For a later model's results, which have no mask.
void compare_areas(const Result& a, const Result& b, compare::AnswerCheck& check) {
  std::map<std::string, std::array<double, 2>> areas;
  double all = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const Segment& segment : (side == 0 ? a : b).segments) {
      all += areas[segment.label][side] = static_cast<double>(segment.pixels);
    }
  }
  for (const auto& [label, pixels] : areas) {
    if (const auto [less, more] = std::ranges::minmax(pixels);
        more >= kSmallestMaskShare * all / 2) {
      check.note(1 - less / more, less / more < check.limits.min_mask_iou,
                 fmt::format("{} has {} pixels in A and {} in B", label, pixels[0], pixels[1]));
    }
  }
}

void compare_masks(const Result& a, const Result& b, compare::AnswerCheck& check) {
  const auto [width, height] = a.mask.size();
  const bool are_narrow = a.mask.dtype == DType::u8 && b.mask.dtype == DType::u8;
  std::vector<std::int64_t> shared(1 << (are_narrow ? 8 : 16));
  std::vector<std::int64_t> either(shared.size());
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const std::size_t in_a = class_at(a.mask, x, y);
      const std::size_t in_b = class_at(b.mask, x, y);
      ++either[in_a];
      ++(in_a == in_b ? shared : either)[in_b];
    }
  }
  check.weigh(1 - std::reduce(shared.begin(), shared.end(), 0.0) / width / height);
  for (int id = 0; id < std::ssize(shared); ++id) {
    const auto has_it = [&](const Result& side) {
      return std::ranges::count(side.segments, id, &Segment::class_id) > 0;
    };
    if (either[id] >= kSmallestMaskShare * width * height) {
      const double iou = static_cast<double>(shared[id]) / static_cast<double>(either[id]);
      check.figures.mask_iou = std::min(check.figures.mask_iou.value_or(1), iou);
      check.note(
          1 - iou, iou < check.limits.min_mask_iou,
          fmt::format("the masks of {} have an IoU of {:.2f}", segment_label(a, b, id), iou));
    } else if (either[id] >= kSmallestPatch && has_it(a) != has_it(b)) {
      check.note(1, true,
                 fmt::format("B {} {} pixels of {}", has_it(a) ? "misses" : "adds", either[id],
                             segment_label(a, b, id)));
    }
  }
}

double percent_of(const Segment& segment, Size frame) {
  return 100.0 * static_cast<double>(segment.pixels) / frame.width / frame.height;
}

/// Its one array gives the type of the mask.
class Mask final : public RecordField<Segment> {
 public:
  Mask() : RecordField("segments", &Result::segments) {
    add_numbers({.name = "pixels", .key = "pixels", .dtype = DType::i64}, &Segment::pixels);
  }

  [[nodiscard]] std::string_view name() const override { return "mask"; }

  void add_columns(const Result& result, std::span<const TensorInfo> arrays,
                   std::vector<Column>& columns) const override {
    RecordField::add_columns(result, arrays, columns);
    Column& column =
        columns.emplace_back(Column{.kind = Column::Kind::image,
                                    .name = "mask",
                                    .padding = std::byte{0xff},
                                    .dtype = arrays.empty() ? DType::u8 : arrays[0].dtype,
                                    .shape = {-1, -1}});
    if (const Image& mask = result.mask; mask.width > 0) {
      column.dtype = mask.dtype;
      column.numbers = numbers_of(mask);
    }
  }

  void restore(const Column& column, Result& result) const override {
    if (column.kind == Column::Kind::rows) {
      return RecordField::restore(column, result);
    }
    const Tensor& values = column.numbers;
    const auto [width, height] = result.size;
    require(values.shape() == Shape{height, width} &&
                (values.dtype() == DType::u8 || values.dtype() == DType::u16),
            "it is no mask of {}x{}", width, height);
    result.mask = image_of(column);
  }

  [[nodiscard]] std::string heading() const override { return "   PIXELS   SHARE"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    const Segment& segment = result.segments[row];
    return fmt::format("{:9} {:6.1f}%", segment.pixels, percent_of(segment, result.size));
  }

  void tint(const Result& result, Drawing& drawing) const override {
    if (const Image& mask = result.mask; mask.width > 0) {
      const Size frame = drawing.canvas.size();
      require(mask.format == PixelFormat::gray && mask.size() == frame &&
                  (mask.dtype == DType::u8 || mask.dtype == DType::u16),
              "a {} mask does not fit a {}x{} frame", describe(mask), frame.width, frame.height);
      const auto paint =
          mask.dtype == DType::u8 ? draw_mask<std::uint8_t> : draw_mask<std::uint16_t>;
      paint(drawing.canvas, drawing.style, mask, background_class(result));
    }
  }

  void draw(const Result& result, Drawing& drawing) const override {
    const int background = background_class(result);
    for (const Segment& segment : result.segments) {
      if (segment.class_id != background) {
        drawing.legend.push_back(
            {segment.class_id, segment.label,
             fmt::format("{:.1f}%", percent_of(segment, drawing.canvas.size()))});
      }
    }
  }

  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& options,
                                                   const Reporting& /*reporting*/) const override {
    return options.whole_frame
               ? "both tile.whole_frame and decode.type segment: the tiles' masks cover the frame"
               : "";
  }
  [[nodiscard]] bool decodes_tile_cores(const Reporting& /*reporting*/) const override {
    return true;
  }
  void merge_tiles(const TileGrid& grid, std::span<const Result> tiles,
                   const Reporting& /*reporting*/, Result& merged) const override {
    const bool is_wide = std::ranges::any_of(
        tiles, [](const Result& tile) { return tile.mask.dtype == DType::u16; });
    (is_wide ? stitch_masks<std::uint16_t> : stitch_masks<std::uint8_t>)(grid, tiles, merged);
    merged.background = tiles.front().background;
  }

  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    if (a.mask.size() != b.mask.size()) {
      check.note(1, true, "only one has a mask");
    } else if (a.mask.size() != Size{}) {
      compare_masks(a, b, check);
    } else {
      compare_areas(a, b, check);
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override {
    static constexpr std::array kMeasures{
        Measure{.rule = "pixels",
                .use = Measure::Use::sum,
                .help = kPixelsHelp,
                .of = [](const Result& result, std::size_t row) -> double {
                  return result.segments[row].pixels;
                },
                .unit = "pixels"}};
    return kMeasures;
  }
};

}  // namespace

const Field& field() {
  static const Mask instance;
  return instance;
}

}  // namespace foveal::fields::mask
