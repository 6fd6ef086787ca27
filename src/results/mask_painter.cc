// A weighted mean of four cells has their winner if they all have the same. So scores are blended
// only where neighbours disagree, and only those of the channels that can still win there.

#include "results/mask_painter.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "ops/homography.h"

namespace foveal {
namespace {

constexpr int kUnseen = -1;

/// A point's place along one axis: `weight` of the way from this cell's centre to the next's.
struct Between {
  int cell = kUnseen;
  float weight = 0;
};

/// Finds the map's cells along one axis of the picture.
struct AxisCells {
  Between operator()(double in_picture) const {
    const double position = placed_at + in_picture * placed_length / picture;
    const bool is_seen =
        in_picture >= 0 && in_picture < picture && position >= 0 && position < tensor;
    if (!is_seen) {
      return {};
    }
    const double in_cells = position * map / tensor;
    const double from_first = blends ? std::clamp(in_cells - 0.5, 0.0, map - 1.0) : in_cells;
    return {static_cast<int>(from_first), static_cast<float>(from_first - std::floor(from_first))};
  }

  int picture, placed_at, placed_length, tensor, map;
  bool blends;
};

/// A winner that is possible between four cells, with its scores at them in reading order.
struct Rival {
  int winner;
  std::array<float, 4> scores;
};

/// Appends those that are possible from this cell to its neighbours on the right and below.
void add_rivals(const CellMap& map, int column, int row, std::vector<Rival>& rivals) {
  const auto cell_at = [&](int x, int y) {
    return std::ptrdiff_t{std::min(y, map.size.height - 1)} * map.size.width +
           std::min(x, map.size.width - 1);
  };
  const std::array cells{cell_at(column, row), cell_at(column + 1, row), cell_at(column, row + 1),
                         cell_at(column + 1, row + 1)};
  const int first = map.winners[cells[0]];
  if (map.scores == nullptr ||
      std::ranges::all_of(cells, [&](auto cell) { return map.winners[cell] == first; })) {
    rivals.push_back({first});
    return;
  }
  const CellScores& scores = *map.scores;
  const auto rival = [&](int winner) {
    // An infinity times a weight of 0 would be NaN.
    constexpr float kHuge = 1e30F;
    Rival made{winner};
    std::ranges::transform(cells, made.scores.begin(), [&](std::ptrdiff_t cell) {
      const float score =
          winner == scores.channels
              ? scores.floor
              : scores.values[cell * scores.cell_step + winner * scores.channel_step];
      return std::clamp(score, -kHuge, kHuge);
    });
    return made;
  };
  std::array<Rival, 4> leaders{};
  std::ranges::transform(cells, leaders.begin(),
                         [&](auto cell) { return rival(map.winners[cell]); });
  // The floor comes first, since it wins a tie.
  for (int channel = std::isinf(scores.floor) ? 0 : -1; channel < scores.channels; ++channel) {
    const Rival own = rival(channel < 0 ? scores.channels : channel);
    if (std::ranges::none_of(leaders, [&](const Rival& leader) {
          return std::ranges::equal(leader.scores, own.scores, std::greater());
        })) {
      rivals.push_back(own);
    }
  }
}

int winner_among(std::span<const Rival> rivals, float right, float down) {
  int winner = rivals.front().winner;
  float highest = -INFINITY;
  for (const auto& [rival, at] : rivals) {
    const float top = at[0] + right * (at[1] - at[0]);
    const float score = top + down * (at[2] + right * (at[3] - at[2]) - top);
    winner = score > highest ? rival : winner;
    highest = std::max(highest, score);
  }
  return winner;
}

template <class Sample>
class MaskPainter {
 public:
  MaskPainter(const CellMap& map, const Geometry& geometry, const MutableImageView& mask)
      : map_(map),
        geometry_(geometry),
        mask_(mask),
        across_{geometry.picture.width, geometry.placed.x, geometry.placed.width,
                geometry.tensor.width,  map.size.width,    map.scores != nullptr},
        down_{geometry.picture.height, geometry.placed.y, geometry.placed.height,
              geometry.tensor.height,  map.size.height,   map.scores != nullptr},
        pixels_(map.classes.size()) {}

  std::vector<std::int64_t> paint() {
    for (int y = 0; y < mask_.height; ++y) {
      std::fill_n(row(y), mask_.width, static_cast<Sample>(kNoClass));
    }
    const Homography& m = geometry_.frame_to_picture;
    m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0 ? paint_by_rows() : paint_by_pixels();
    return std::move(pixels_);
  }

 private:
  /// Neighbouring pixels of a row with the same rivals.
  struct Run {
    int begin;
    int end;
    std::size_t first_rival;
    std::size_t rivals;
  };

  [[nodiscard]] Sample* row(int y) const { return reinterpret_cast<Sample*>(mask_.row(y)); }

  void fill(Sample* first, int count, int winner) {
    std::fill_n(first, count, static_cast<Sample>(map_.classes[winner]));
    pixels_[winner] += count;
  }

  /// Unless the picture was turned or warped, all rows between two rows of cells have the same
  /// runs.
  void paint_by_rows() {
    const auto& [left, top, width, height] = geometry_.region;
    const Homography& m = geometry_.frame_to_picture;
    std::vector<Between> columns(left + width);
    for (int x = left; x < left + width; ++x) {
      columns[x] = across_(ops::project(m, x + 0.5, 0)[0]);
    }
    for (int y = top, planned = kUnseen; y < top + height; ++y) {
      const auto [cell, down] = down_(ops::project(m, 0, y + 0.5)[1]);
      if (cell == kUnseen) {
        continue;
      }
      if (std::exchange(planned, cell) != cell) {
        plan_runs(columns, cell);
      }
      for (const auto& [begin, end, first_rival, count] : runs_) {
        const std::span rivals = std::span(rivals_).subspan(first_rival, count);
        if (count == 1) {
          fill(row(y) + begin, end - begin, rivals[0].winner);
          continue;
        }
        for (int x = begin; x < end; ++x) {
          fill(row(y) + x, 1, winner_among(rivals, columns[x].weight, down));
        }
      }
    }
  }

  void plan_runs(std::span<const Between> columns, int cell_row) {
    runs_.clear();
    rivals_.clear();
    for (int begin = 0, end = 0; begin < std::ssize(columns); begin = end) {
      do {
        ++end;
      } while (end < std::ssize(columns) && columns[end].cell == columns[begin].cell);
      if (columns[begin].cell == kUnseen) {
        continue;
      }
      const std::size_t first = rivals_.size();
      add_rivals(map_, columns[begin].cell, cell_row, rivals_);
      const std::size_t count = rivals_.size() - first;
      if (count == 1 && !runs_.empty() && runs_.back().rivals == 1 &&
          rivals_[first - 1].winner == rivals_[first].winner) {
        runs_.back().end = end;
        rivals_.pop_back();
      } else {
        runs_.push_back({begin, end, first, count});
      }
    }
  }

  void paint_by_pixels() {
    const auto& [left, top, width, height] = geometry_.region;
    std::pair planned(kUnseen, kUnseen);
    for (int y = top; y < top + height; ++y) {
      for (int x = left; x < left + width; ++x) {
        const auto [u, v] = ops::project(geometry_.frame_to_picture, x + 0.5, y + 0.5);
        const Between column = across_(u);
        const Between line = down_(v);
        if (column.cell == kUnseen || line.cell == kUnseen) {
          continue;
        }
        if (const std::pair cell(column.cell, line.cell); std::exchange(planned, cell) != cell) {
          rivals_.clear();
          add_rivals(map_, column.cell, line.cell, rivals_);
        }
        fill(row(y) + x, 1, winner_among(rivals_, column.weight, line.weight));
      }
    }
  }

  const CellMap& map_;
  const Geometry& geometry_;
  MutableImageView mask_;
  AxisCells across_;
  AxisCells down_;
  std::vector<std::int64_t> pixels_;
  std::vector<Run> runs_;
  std::vector<Rival> rivals_;
};

}  // namespace

void find_winners(const CellScores& scores, std::span<std::uint16_t> winners) {
  const int nobody = scores.floor == -INFINITY ? 0 : scores.channels;
  if (scores.cell_step > 1) {
    for (std::size_t i = 0; i < winners.size(); ++i) {
      const std::span cell(scores.values + i * scores.cell_step, scores.channels);
      const auto best = std::ranges::max_element(cell);
      winners[i] = *best > scores.floor ? best - cell.begin() : nobody;
    }
    return;
  }
  // Planes are read in the order of memory, a run of cells at a time.
  constexpr std::size_t kRun = 1024;
  std::array<float, kRun> highest{};
  std::array<int, kRun> best{};
  for (std::size_t first = 0; first < winners.size(); first += kRun) {
    const std::size_t count = std::min(kRun, winners.size() - first);
    highest.fill(scores.floor);
    best.fill(nobody);
    for (int channel = 0; channel < scores.channels; ++channel) {
      const float* plane = scores.values + channel * scores.channel_step + first;
      for (std::size_t i = 0; i < count; ++i) {
        const int wins = -static_cast<int>(plane[i] > highest[i]);
        best[i] += (channel - best[i]) & wins;
        highest[i] = std::max(highest[i], plane[i]);
      }
    }
    std::copy_n(best.begin(), count, &winners[first]);
  }
}

std::vector<std::int64_t> paint_mask(const CellMap& map, const Geometry& geometry,
                                     const MutableImageView& mask) {
  return mask.dtype == DType::u8 ? MaskPainter<std::uint8_t>(map, geometry, mask).paint()
                                 : MaskPainter<std::uint16_t>(map, geometry, mask).paint();
}

}  // namespace foveal
