#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tasks/activation.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/detection/feature_map.h"
#include "tasks/detection/grid_maps.h"
#include "tasks/detection/split_head.h"

namespace foveal {
namespace {

/// In cells: the mean of the bins' distribution. A lone bin is the distance itself.
float distance_of(std::span<float> bins) {
  if (bins.size() == 1) {
    return bins[0];
  }
  activate(Activation::softmax, bins);
  float mean = 0;
  for (std::size_t bin = 1; bin < bins.size(); ++bin) {
    mean += static_cast<float>(bin) * bins[bin];
  }
  return mean;
}

class SplitYoloDecoder final : public BoxDecoder {
 public:
  SplitYoloDecoder(const DecodeContext& context, const SplitHead& head, const ExtrasPlan& extras,
                   bool are_extras_activated)
      : BoxDecoder(context, extras),
        extra_count_(extras.values),
        are_extras_activated_(are_extras_activated) {
    for (const SplitLevel& level : head.levels) {
      const auto map = [&](std::size_t index, std::int64_t first_channel = 0) {
        return FeatureMap(context, index, level.stride, head.layout, first_channel);
      };
      const bool is_joined = level.classes == level.distances;
      levels_.push_back({map(level.distances), map(level.classes, is_joined ? kJoinedDistances : 0),
                         level.extras ? std::optional(map(*level.extras)) : std::nullopt,
                         is_joined});
    }
    if (head.extras) {
      shared_extras_.emplace(context, *head.extras);
    }
  }

 private:
  struct Level {
    FeatureMap distances;
    FeatureMap classes;
    std::optional<FeatureMap> extras;
    bool is_joined;
  };

  std::span<const float> extra_values(std::int64_t row) override {
    return std::span(extra_values_).subspan(row * extra_count_, extra_count_);
  }

  void collect(std::span<const TensorView> outputs, Size input) override {
    extra_values_.clear();
    candidates_ = cells_ = 0;
    for (Level& level : levels_) {
      level.distances.load(outputs, input);
      level.classes.load(outputs, input);
      if (level.extras) {
        level.extras->load(outputs, input);
      }
      cells_ += level.classes.rows * level.classes.columns;
    }
    if (shared_extras_) {
      shared_extras_->load(outputs);
      if (std::ssize(shared_extras_->values()) != extra_count_ * cells_) {
        shared_extras_->refuse(fmt::format("the head has {} cells", cells_));
      }
    }
    for (std::int64_t first_cell = 0; const Level& level : levels_) {
      level.classes.find_highest(highest_);
      if (options().activation == Activation::none && !are_scores(highest_)) {
        refuse_score(level.classes.name(), *std::ranges::find_if_not(highest_, is_score));
      }
      collect_level(level, first_cell);
      first_cell += std::ssize(highest_);
    }
  }

  void collect_level(const Level& level, std::int64_t first_cell) {
    const float least = before_activation(options().activation, threshold());
    for (std::int64_t cell = 0; cell < std::ssize(highest_); ++cell) {
      if (highest_[cell] > least) {
        const std::int64_t row = cell / level.classes.columns;
        const std::int64_t column = cell % level.classes.columns;
        level.classes.read_cell(row, column, cell_);
        const auto class_id = static_cast<int>(std::ranges::max_element(cell_) - cell_.begin());
        const auto [x1, y1, x2, y2] = read_box(level, row, column, first_cell + cell);
        add({x1, y1, x2, y2}, activated(options().activation, highest_[cell]), class_id,
            candidates_++);
      }
    }
  }

  /// It also keeps the cell's extra values. `place` counts the cells of all strides.
  Box read_box(const Level& level, std::int64_t row, std::int64_t column, std::int64_t place) {
    level.distances.read_cell(row, column, cell_);
    const std::size_t bins = (level.is_joined ? kJoinedDistances : cell_.size()) / 4;
    const auto side = [&](std::size_t i) {
      return distance_of(std::span(cell_).subspan(i * bins, bins));
    };
    const HeadCell cell{static_cast<float>(column), static_cast<float>(row),
                        static_cast<float>(level.classes.stride()), bins > 1,
                        are_extras_activated_};
    const float x = cell.column + 0.5F;
    const float y = cell.row + 0.5F;
    Box box{(x - side(0)) * cell.stride, (y - side(1)) * cell.stride, (x + side(2)) * cell.stride,
            (y + side(3)) * cell.stride};
    cell_.resize(extra_count_);
    if (level.extras) {
      level.extras->read_cell(row, column, cell_);
    }
    for (std::int64_t i = 0; shared_extras_ && i < extra_count_; ++i) {
      cell_[i] = shared_extras_->values()[i * cells_ + place];
    }
    extras().decode_cell(cell, cell_, box);
    extra_values_.insert(extra_values_.end(), cell_.begin(), cell_.end());
    return box;
  }

  std::int64_t extra_count_;
  bool are_extras_activated_;
  std::optional<FloatOutput> shared_extras_;
  std::int64_t cells_ = 0;
  std::int64_t candidates_ = 0;
  /// Those of each candidate in turn.
  std::vector<float> extra_values_;
  std::vector<Level> levels_;
  std::vector<float> highest_;
  std::vector<float> cell_;
};

}  // namespace

MakeDecoder settle_split_head(Settler& settler, const ExtrasPlan& extras) {
  const SplitHead head = find_split_head(settler, extras.values);
  const SplitLevel& finest = head.levels.front();
  settle_grid_boxes(settler, BoxOrder::xyxy);
  if (finest.classes == finest.distances) {
    settler.decide(Activation::sigmoid, kByConvention);
  }
  settle_map_activation(settler, finest.classes);
  const bool are_extras_activated =
      head.extras ? settler.evidence.origin(*head.extras).ending != Ending::linear
                  : finest.extras && !settler.shows_probabilities(*finest.extras).empty();
  return decoder_of<SplitYoloDecoder>(head, extras, are_extras_activated);
}

}  // namespace foveal
