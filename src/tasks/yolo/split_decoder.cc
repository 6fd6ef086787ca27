#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tasks/activation.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/detection/feature_map.h"
#include "tasks/detection/grid_maps.h"
#include "tasks/yolo/split_head.h"

namespace foveal::tasks::yolo {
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
  SplitYoloDecoder(const DecodeContext& context, const SplitHead& head) : BoxDecoder(context) {
    for (const SplitLevel& level : head.levels) {
      levels_.push_back({{context, level.distances, level.stride, head.layout},
                         {context, level.classes, level.stride, head.layout}});
    }
  }

 private:
  struct Level {
    FeatureMap distances;
    FeatureMap classes;
  };

  void collect(std::span<const TensorView> outputs, Size input) override {
    for (Level& level : levels_) {
      level.distances.load(outputs, input);
      level.classes.load(outputs, input);
      level.classes.find_highest(highest_);
      if (options().activation == Activation::none && !are_scores(highest_)) {
        refuse_score(level.classes.name(), *std::ranges::find_if_not(highest_, is_score));
      }
      collect_level(level);
    }
  }

  void collect_level(const Level& level) {
    const float least = before_activation(options().activation, threshold());
    for (std::int64_t cell = 0; cell < std::ssize(highest_); ++cell) {
      if (highest_[cell] > least) {
        const std::int64_t row = cell / level.classes.columns;
        const std::int64_t column = cell % level.classes.columns;
        level.classes.read_cell(row, column, cell_);
        const auto class_id = static_cast<int>(std::ranges::max_element(cell_) - cell_.begin());
        add(box_at(level, row, column), activated(options().activation, highest_[cell]), class_id);
      }
    }
  }

  std::array<float, 4> box_at(const Level& level, std::int64_t row, std::int64_t column) {
    level.distances.read_cell(row, column, cell_);
    const std::size_t bins = cell_.size() / 4;
    const auto side = [&](std::size_t i) {
      return distance_of(std::span(cell_).subspan(i * bins, bins));
    };
    const float x = static_cast<float>(column) + 0.5F;
    const float y = static_cast<float>(row) + 0.5F;
    const auto stride = static_cast<float>(level.classes.stride());
    return {(x - side(0)) * stride, (y - side(1)) * stride, (x + side(2)) * stride,
            (y + side(3)) * stride};
  }

  std::vector<Level> levels_;
  std::vector<float> highest_;
  std::vector<float> cell_;
};

}  // namespace

MakeDecoder settle_split_head(Settler& settler) {
  const SplitHead head = find_split_head(settler);
  settle_grid_boxes(settler, BoxOrder::xyxy);
  settle_map_activation(settler, head.levels[0].classes);
  return decoder_of<SplitYoloDecoder>(head);
}

}  // namespace foveal::tasks::yolo
