// The field of an anomaly's score and map. Its regions are boxes with masks.

#include "results/fields/anomaly.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/fail.h"
#include "foveal/ops.h"
#include "ops/homography.h"
#include "ops/regions/scan.h"
#include "results/agreement.h"
#include "results/detections.h"
#include "results/drawing.h"
#include "results/fields/instance_masks.h"
#include "results/records.h"

namespace foveal {
namespace {

/// The value of a score of 1.
constexpr float kTopLevel = 255;

Image blank_map(Size size) {
  Image map({PixelFormat::gray, size.width, size.height});
  std::memset(map.row(0), 0, std::size_t{1} * size.width * size.height);
  return map;
}

int peak_in(const Image& map, ops::RegionView region) {
  std::uint8_t peak = 0;
  for (const auto& [y, begin, end] : region) {
    for (const std::uint8_t level : std::span(map.row(y) + begin, end - begin)) {
      peak = std::max(peak, level);
    }
  }
  return peak;
}

}  // namespace

Image anomaly_map(const AnomalyCells& cells, const Geometry& geometry) {
  const auto [width, height] = cells.size;
  const Image levels({PixelFormat::gray, width, height});
  std::ranges::transform(cells.scores, levels.row(0), [](float score) {
    return static_cast<std::uint8_t>(std::lrint(std::clamp(score, 0.F, 1.F) * kTopLevel));
  });
  Image map = blank_map(geometry.frame);
  const Box& covers = cells.covers;
  const Box shown = geometry.to_frame(covers);
  const Box seen = clipped(shown, geometry.region);
  const auto pixel = [](float side) { return static_cast<int>(std::lround(side)); };
  const Rect area{pixel(seen.x1), pixel(seen.y1), pixel(seen.x2) - pixel(seen.x1),
                  pixel(seen.y2) - pixel(seen.y1)};
  if (std::min(area.width, area.height) <= 0) {
    return map;
  }
  const Homography m = ops::frame_to_tensor(geometry);
  const bool is_upright = m[0] > 0 && m[4] > 0 && m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0;
  if (is_upright && area == Rect{pixel(shown.x1), pixel(shown.y1), pixel(shown.x2 - shown.x1),
                                 pixel(shown.y2 - shown.y1)}) {
    ops::resize(levels, ops::crop(MutableImageView(map), area));
    return map;
  }
  const double x_gain = width / (double{covers.x2} - covers.x1);
  const double y_gain = height / (double{covers.y2} - covers.y1);
  const Homography to_cells = ops::product(
      {x_gain, 0, -x_gain * covers.x1 - 0.5, 0, y_gain, -y_gain * covers.y1 - 0.5, 0, 0, 1},
      ops::product(m, ops::shift(area.x + 0.5, area.y + 0.5)));
  ops::warp_perspective(levels, ops::crop(MutableImageView(map), area), ops::adjugate(to_cells),
                        {.border = {ops::BorderMode::replicate}});
  return map;
}

void find_anomalous_regions(Result& result, int most) {
  // So that a peak that only just passes the threshold has a region which can be seen.
  constexpr int kLeastDepth = 25;
  result.detections.clear();
  result.full_list.reset();
  if (!result.anomaly || result.anomaly->score <= result.anomaly->threshold) {
    return;
  }
  const auto& [score, threshold, map] = *result.anomaly;
  int highest = 0;
  for (int y = 0; y < map.height; ++y) {
    highest = std::max(highest, peak_in(map, std::array{ops::Run{y, 0, map.width}}));
  }
  const int limit = static_cast<int>(threshold * kTopLevel);
  const Image above({PixelFormat::gray, map.width, map.height});
  ops::threshold(map, above, static_cast<float>(std::min(limit, highest - kLeastDepth)));
  std::vector<std::pair<int, ops::Region>> regions;
  for (ops::Region& region : ops::components_of(ops::region_where(above, 0, false))) {
    if (const int peak = peak_in(map, region); peak > limit || peak == highest) {
      regions.emplace_back(peak, std::move(region));
    }
  }
  std::ranges::stable_sort(regions, std::greater(), [](const auto& one) { return one.first; });
  regions.resize(std::min<std::size_t>(regions.size(), most));
  for (const auto& [peak, pixels] : regions) {
    const float own = peak == highest ? score : std::min(score, peak / kTopLevel);
    result.detections.push_back({0, kAnomalyLabel, own, box_of(ops::bounds_of(pixels))});
    set_mask(result.detections.back(), pixels);
  }
  result.full_list = full_at(result.detections, most);
}

namespace fields::anomaly {
namespace {

/// Clear up to half of the threshold, amber below it, and red from there.
void draw_heat(const Canvas& canvas, const Anomaly& anomaly) {
  constexpr std::array<float, 3> kAmber{255, 200, 40};
  constexpr std::array<float, 3> kRed{240, 20, 40};
  constexpr float kMostOpacity = 0.5F;
  std::array<std::pair<Color, float>, 256> palette;
  for (std::size_t level = 0; level < palette.size(); ++level) {
    const float heat = level / kTopLevel / std::max(anomaly.threshold, 1e-3F);
    for (std::size_t c = 0; c < kRed.size(); ++c) {
      palette[level].first[c] = static_cast<std::uint8_t>(
          std::lerp(kAmber[c], kRed[c], std::clamp(1.6F * heat - 1.3F, 0.F, 1.F)));
    }
    palette[level].second = kMostOpacity * std::clamp(2 * heat - 1, 0.F, 1.F);
  }
  for (int y = 0; y < anomaly.map.height; ++y) {
    for (int x = 0; x < anomaly.map.width; ++x) {
      const auto& [color, opacity] = palette[anomaly.map.row(y)[x]];
      canvas.blend(x, y, color, opacity);
    }
  }
}

/// The regions' outlines move with the slightest change, so only their places are held alike.
void require_counterparts(const Result& own, const Result& other, bool is_a,
                          compare::AnswerCheck& check) {
  for (const Detection& region : own.detections) {
    const Box& box = region.box;
    if (std::ranges::none_of(other.detections, [&](const Detection& one) {
          return one.box.x1 < box.x2 && box.x1 < one.box.x2 && one.box.y1 < box.y2 &&
                 box.y1 < one.box.y2;
        })) {
      check.note_unmatched(region.label, region.score, is_a);
    }
  }
}

class AnomalyField final : public Field {
 public:
  [[nodiscard]] std::string_view name() const override { return "anomaly"; }

  void add_columns(const Result& result, std::span<const TensorInfo> /*arrays*/,
                   std::vector<Column>& columns) const override {
    // Where there is no result, the score is huge and the threshold 0.
    for (const auto& [key, member, padding] :
         {std::tuple("score", &Anomaly::score, 0x7f), {"threshold", &Anomaly::threshold, 0}}) {
      Column& column = columns.emplace_back(Column{.kind = Column::Kind::scalar,
                                                   .name = fmt::format("anomaly_{}", key),
                                                   .list = "anomaly",
                                                   .key = key,
                                                   .decimals = score_column().decimals,
                                                   .padding = static_cast<std::byte>(padding),
                                                   .dtype = DType::f32});
      if (result.anomaly) {
        column.numbers = Tensor(DType::f32, {});
        *static_cast<float*>(column.numbers.view().data) = (*result.anomaly).*member;
      }
    }
    columns.push_back({.kind = Column::Kind::image,
                       .name = "map",
                       .dtype = DType::u8,
                       .shape = {-1, -1},
                       .numbers = result.anomaly ? numbers_of(result.anomaly->map) : Tensor()});
  }

  void restore(const Column& column, Result& result) const override {
    Anomaly& anomaly = result.anomaly ? *result.anomaly : result.anomaly.emplace();
    const Tensor& values = column.numbers;
    if (column.kind == Column::Kind::scalar) {
      require(values.view().element_count() == 1, "{} is not one number", column.name);
      (column.name == "anomaly_score" ? anomaly.score : anomaly.threshold) = values.to_floats()[0];
      return;
    }
    const auto [width, height] = result.size;
    require(values.shape() == Shape{height, width} && values.dtype() == DType::u8,
            "it is no map of {}x{}", width, height);
    anomaly.map = image_of(column);
  }

  [[nodiscard]] std::string heading() const override { return ""; }
  [[nodiscard]] std::string cells(const Result& /*result*/, std::size_t /*row*/) const override {
    return "";
  }
  [[nodiscard]] std::string cells_for_nothing(const Result& result) const override {
    return result.anomaly ? fmt::format("{:.3f}", result.anomaly->score) : "";
  }

  void tint(const Result& result, Drawing& drawing) const override {
    if (result.anomaly && result.anomaly->map.width > 0) {
      const Image& map = result.anomaly->map;
      require(static_cast<const ImageSpec&>(map) == ImageSpec{PixelFormat::gray,
                                                              drawing.canvas.size().width,
                                                              drawing.canvas.size().height},
              "the anomaly's map does not fit the frame");
      draw_heat(drawing.canvas, *result.anomaly);
      drawing.has_heat = true;
    }
  }
  void draw(const Result& result, Drawing& drawing) const override {
    if (result.anomaly && result.detections.empty()) {
      drawing.legend.push_back({0, "score", fmt::format("{:.2f}", result.anomaly->score)});
    }
  }

  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& options,
                                                   const Reporting& reporting) const override {
    if (reporting.hides_edges) {
      return "a model that crops its input, which would hide each tile's edges";
    }
    return options.whole_frame
               ? "both tile.whole_frame and decode.type anomaly, whose model knows one scale"
               : "";
  }
  /// A frame is as bad as its worst tile, and a pixel as bad as any tile has found it.
  void merge_tiles(const TileGrid& grid, std::span<const Result> tiles, const Reporting& reporting,
                   Result& merged) const override {
    Anomaly whole{0, reporting.threshold, blank_map(grid.frame())};
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const Anomaly own = tiles[i].anomaly.value_or(Anomaly{1});
      const Rect& tile = grid.tiles()[i];
      whole.score = std::max(whole.score, own.score);
      for (int y = 0; y < own.map.height; ++y) {
        std::uint8_t* row = whole.map.row(tile.y + y) + tile.x;
        std::transform(row, row + tile.width, own.map.row(y), row, std::ranges::max);
      }
    }
    merged.anomaly = std::move(whole);
    find_anomalous_regions(merged, reporting.max_rows);
  }

  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    if (a.anomaly && b.anomaly) {
      check.weigh(std::abs(a.anomaly->score - b.anomaly->score));
      check.note_scores("the anomaly", a.anomaly->score, b.anomaly->score);
      require_counterparts(a, b, true, check);
      require_counterparts(b, a, false, check);
    } else if (a.anomaly || b.anomaly) {
      check.note(1, true, "only one has an anomaly's score");
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override { return {}; }
};

}  // namespace

const Field& field() {
  static const AnomalyField instance;
  return instance;
}

}  // namespace fields::anomaly
}  // namespace foveal
