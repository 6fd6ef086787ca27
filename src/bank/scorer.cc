#include "bank/scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/parallel.h"

namespace foveal::bank {
namespace {

/// A place along one side of a grid: `weight` of the way from a cell to the next.
struct Between {
  int cell;
  int next;
  float weight;
};

/// Where the middles of `count` equal parts of a side lie among its cells' features.
std::vector<Between> places_along(int count, int cells, float shift) {
  std::vector<Between> places(count);
  for (int i = 0; i < count; ++i) {
    const float place = std::clamp((i + 0.5F) * cells / count - 0.5F - shift, 0.F, cells - 1.F);
    const int cell = static_cast<int>(place);
    places[i] = {cell, std::min(cell + 1, cells - 1), place - cell};
  }
  return places;
}

}  // namespace

IndexedBank::IndexedBank(Bank bank) : Bank(std::move(bank)) {
  for (const View& view : views) {
    indices.emplace_back(view.points());
  }
}

float score_of(float excess, float limit) {
  return 1 / (1 + std::exp(std::log(3.F) * (1 - excess / limit)));
}

void Scorer::measure(const IndexedBank& bank, const Features& features) {
  bank_ = &bank;
  cells_.resize(bank.views.size());
  frame_.resize(bank.views.size());
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const auto [width, height] = bank.views[i].grid_in(bank.layers);
    cells_[i].resize(std::size_t{1} * width * height);
  }
  parallel_for(static_cast<int>(bands_.size()), [&](int band) { measure_band(band, features); });
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    if (!std::isfinite(std::reduce(cells_[i].begin(), cells_[i].end()))) {
      fail(ErrorCode::runtime_failed, "the backbone's features are too far from the bank's");
    }
    worst_.resize(std::min<std::size_t>(bank.views[i].worst, cells_[i].size()));
    std::ranges::partial_sort_copy(cells_[i], worst_, std::greater());
    frame_[i] = std::reduce(worst_.begin(), worst_.end()) / static_cast<float>(worst_.size());
  }
}

void Scorer::measure_band(int index, const Features& features) {
  auto& [centred, whitened, nearest] = bands_[index];
  const int bands = static_cast<int>(bands_.size());
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const View& view = bank_->views[i];
    const auto [width, height] = view.grid_in(bank_->layers);
    const int first = height * index / bands;
    const int rows = height * (index + 1) / bands - first;
    features.centre(view, first, rows, centred);
    whitened.resize(centred.size());
    ops::project({centred, view.dimensions()}, view.whitening, whitened);
    const ops::Points patches{whitened, view.dimensions()};
    nearest.resize(patches.size());
    bank_->indices[i].find_nearest(patches, nearest);
    for (std::size_t cell = 0; cell < patches.size(); ++cell) {
      cells_[i][first * width + cell] =
          std::sqrt(ops::squared_distance(patches[cell], view.points()[nearest[cell]]));
    }
  }
}

float Scorer::score() const {
  float excess = -INFINITY;
  for (std::size_t i = 0; i < frame_.size(); ++i) {
    excess = std::max(excess, bank_->views[i].excess(frame_[i]));
  }
  return score_of(excess, bank_->limit);
}

Size Scorer::map(std::vector<float>& scores) const {
  const Size finest = bank_->layers.front().grid;
  const Size size{2 * finest.width, 2 * finest.height};
  scores.assign(std::size_t{1} * size.width * size.height, -INFINITY);
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const View& view = bank_->views[i];
    const Layer& layer = bank_->layers[view.layer];
    if (view.is_whole() && view.excess(frame_[i]) < 0) {
      continue;
    }
    const Size grid = view.grid_in(bank_->layers);
    const std::vector columns = places_along(size.width, grid.width, layer.shift_x);
    // The usual distance is that of a mean of patches, which a single patch may well exceed.
    const float lead = std::ranges::max(cells_[i]) - frame_[i];
    float* out = scores.data();
    for (const Between& row : places_along(size.height, grid.height, layer.shift_y)) {
      const auto down = [&](int column) {
        const float upper = cells_[i][row.cell * grid.width + column];
        return upper + row.weight * (cells_[i][row.next * grid.width + column] - upper);
      };
      for (const auto& [cell, next, weight] : columns) {
        const float distance = down(cell) + weight * (down(next) - down(cell));
        *out = std::max(*out, view.excess(distance - lead));
        ++out;
      }
    }
  }
  for (float& value : scores) {
    value = score_of(value, bank_->limit);
  }
  return size;
}

}  // namespace foveal::bank
