#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>
#include "foveal/preprocess.h"
#include "ops/regions/region.h"

namespace foveal {

/// The scores of one instance, as a map of cells.
struct ScoreMap {
  Size size;
  /// The part of the model's input that it lies over.
  Box covers;
  float threshold;
  /// Fills `out` with the scores of a row's cells from a column on.
  std::function<void(int row, int column, std::span<float> out)> read;
};

/// Enlarges scores bilinearly to the frame, as PyTorch's interpolate does, and takes the pixels
/// above the threshold. It reads and computes only what lies in a box.
class MaskEnlarger {
 public:
  /// `pixels` are the frame's.
  ops::Region enlarge(const ScoreMap& map, Rect pixels, const Geometry& geometry);

 private:
  /// A point's place along one axis of the window: `weight` of the way from a cell to the next.
  struct Between {
    int cell;
    float weight;
  };

  void read_window(const ScoreMap& map, Rect pixels);
  [[nodiscard]] std::array<Between, 2> locate(int x, int y) const;
  [[nodiscard]] float across(Between column, int row) const;
  void enlarge_by_rows(Rect pixels, float threshold, ops::Region& mask);
  void enlarge_by_pixels(Rect pixels, float threshold, ops::Region& mask);

  /// From the frame to the map, where a cell's centre is at whole numbers.
  Homography to_cells_{};
  /// The cells that are needed. Their scores have a spare column and row.
  Rect window_;
  std::vector<float> scores_;
  std::vector<Between> columns_;
  std::array<std::vector<float>, 2> rows_;
};

/// The pixels whose indices lie in a box, which is how Ultralytics crops a mask.
Rect pixels_from(const Box& box);

}  // namespace foveal
