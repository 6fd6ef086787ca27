#include "tasks/detection/mask_enlarger.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include "core/fail.h"
#include "ops/homography.h"
#include "ops/regions/scan.h"
#include "results/detections.h"

namespace foveal {
namespace {

/// Those of `pixels` whose centres lie in a box.
Rect within(Rect pixels, const Box& box) {
  const Box kept = clipped(box, pixels);
  return pixels_from({kept.x1 - 0.5F, kept.y1 - 0.5F, kept.x2 - 0.5F, kept.y2 - 0.5F});
}

}  // namespace

Rect pixels_from(const Box& box) {
  const auto index = [](float side) { return static_cast<int>(std::ceil(side)); };
  return {index(box.x1), index(box.y1), index(box.x2) - index(box.x1),
          index(box.y2) - index(box.y1)};
}

ops::Region MaskEnlarger::enlarge(const ScoreMap& map, Rect pixels, const Geometry& geometry) {
  const Box& covers = map.covers;
  const auto [width, height] = geometry.tensor;
  ops::Region mask;
  if (std::min(pixels.width, pixels.height) <= 0 || covers.x2 <= covers.x1 ||
      covers.y2 <= covers.y1) {
    return mask;
  }
  pixels = within(pixels, geometry.to_frame(clipped(covers, {0, 0, width, height})));
  if (std::min(pixels.width, pixels.height) <= 0) {
    return mask;
  }
  const double x_gain = map.size.width / (double{covers.x2} - covers.x1);
  const double y_gain = map.size.height / (double{covers.y2} - covers.y1);
  const Homography& m = to_cells_ = ops::product(
      {x_gain, 0, -x_gain * covers.x1 - 0.5, 0, y_gain, -y_gain * covers.y1 - 0.5, 0, 0, 1},
      ops::frame_to_tensor(geometry));
  read_window(map, pixels);
  if (m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0) {
    enlarge_by_rows(pixels, map.threshold, mask);
  } else {
    enlarge_by_pixels(pixels, map.threshold, mask);
  }
  return mask;
}

void MaskEnlarger::read_window(const ScoreMap& map, Rect pixels) {
  const Box cells = clipped(ops::around_corners(to_cells_, box_of(pixels)),
                            {0, 0, map.size.width - 1, map.size.height - 1});
  window_ = pixels_from({std::floor(cells.x1), std::floor(cells.y1), cells.x2 + 1, cells.y2 + 1});
  const std::size_t stride = window_.width + 1;
  scores_.assign(stride * (window_.height + 1), 0);
  for (int y = 0; y < window_.height; ++y) {
    map.read(window_.y + y, window_.x, std::span(scores_).subspan(y * stride, window_.width));
  }
  if (!std::isfinite(std::reduce(scores_.begin(), scores_.end()))) {
    fail(ErrorCode::runtime_failed,
         "an instance's mask holds NaN or an infinity; check the normalisation, and an f16 model "
         "for overflow");
  }
}

std::array<MaskEnlarger::Between, 2> MaskEnlarger::locate(int x, int y) const {
  const auto between = [](double place, int cells) {
    const double inside = std::clamp(place, 0.0, cells - 1.0);
    const int cell = static_cast<int>(inside);
    return Between{cell, static_cast<float>(inside - cell)};
  };
  const auto [u, v] = ops::project(to_cells_, x + 0.5, y + 0.5);
  return {between(u - window_.x, window_.width), between(v - window_.y, window_.height)};
}

float MaskEnlarger::across(Between column, int row) const {
  const float* left = &scores_[std::size_t{1} * row * (window_.width + 1) + column.cell];
  return left[0] + column.weight * (left[1] - left[0]);
}

/// Unless the picture was turned or warped, each row of cells is enlarged across only once.
void MaskEnlarger::enlarge_by_rows(Rect pixels, float threshold, ops::Region& mask) {
  columns_.resize(pixels.width);
  for (int x = pixels.x; Between& column : columns_) {
    column = locate(x++, 0)[0];
  }
  std::array held{-1, -1};
  const auto enlarged = [&](int row) {
    std::vector<float>& scores = rows_[row % 2];
    if (std::exchange(held[row % 2], row) != row) {
      scores.resize(pixels.width);
      std::ranges::transform(columns_, scores.begin(),
                             [&](Between column) { return across(column, row); });
    }
    return scores.data();
  };
  for (int y = pixels.y; y < pixels.y + pixels.height; ++y) {
    const auto [row, down] = locate(0, y)[1];
    ops::add_runs_above(enlarged(row), enlarged(row + 1), down, threshold,
                        {y, pixels.x, pixels.x + pixels.width}, mask);
  }
}

void MaskEnlarger::enlarge_by_pixels(Rect pixels, float threshold, ops::Region& mask) {
  std::vector<float>& scores = rows_[0];
  scores.resize(pixels.width);
  for (int y = pixels.y; y < pixels.y + pixels.height; ++y) {
    for (int x = pixels.x; float& score : scores) {
      const auto [column, row] = locate(x++, y);
      score = std::lerp(across(column, row.cell), across(column, row.cell + 1), row.weight);
    }
    ops::add_runs_above(scores.data(), scores.data(), 0, threshold,
                        {y, pixels.x, pixels.x + pixels.width}, mask);
  }
}

}  // namespace foveal
