#include "tasks/yolo/split_head.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "core/fail.h"
#include "core/tensors.h"
#include "tasks/detection/feature_map.h"

namespace foveal::tasks::yolo {
namespace {

using Indices = std::vector<std::size_t>;

class LevelFinder {
 public:
  LevelFinder(Settler& settler, Layout layout) : settler_(settler), layout_(layout) {}

  /// Empty unless the chosen outputs are such a head in this layout.
  [[nodiscard]] std::vector<SplitLevel> find() const {
    std::map<int, Indices> by_stride;
    for (const std::size_t index : settler_.options.facts.outputs) {
      by_stride[stride_of(settler_.shape_of(index), layout_, settler_.input_for(index))].push_back(
          index);
    }
    std::vector<SplitLevel> levels;
    for (const auto& [stride, maps] : by_stride) {
      const std::optional level = stride > 0 ? read_level(stride, maps) : std::nullopt;
      if (!level || (!levels.empty() && channels(level->classes) != channels(levels[0].classes))) {
        return {};
      }
      levels.push_back(*level);
    }
    return levels;
  }

  [[nodiscard]] std::int64_t channels(std::size_t index) const {
    const Shape shape = settler_.shape_of(index);
    return shape[MapAxes(shape, layout_).channel];
  }

 private:
  [[nodiscard]] bool holds_scores(std::size_t index) const {
    return !settler_.shows_probabilities(index).empty() ||
           (settler_.evidence.origin(index).ending != Ending::linear &&
            settler_.probe_scores(index, 1) == ProbedValues::undecided);
  }

  /// Four distances are mostly positive, and the logits of four classes mostly negative.
  [[nodiscard]] bool holds_lone_bins(std::size_t index) const {
    if (channels(index) != 4) {
      return false;
    }
    const std::vector<float> values = settler_.probe().outputs[index].to_floats();
    return 2 * std::ranges::count_if(values, [](float value) { return value > 0; }) >
           std::ssize(values);
  }

  [[nodiscard]] std::optional<SplitLevel> read_level(int stride, Indices maps) const {
    const auto sum = std::ranges::find_if(maps.rbegin(), maps.rend(),
                                          [&](std::size_t index) { return channels(index) == 1; });
    const bool has_sum = maps.size() == 3 && sum != maps.rend() && holds_scores(*sum);
    if (has_sum) {
      maps.erase(std::next(sum).base());
    }
    if (maps.size() != 2) {
      return std::nullopt;
    }
    std::vector<SplitLevel> readings{{stride, maps[0], maps[1]}, {stride, maps[1], maps[0]}};
    // Beside anything but scores, a third map is a pose's one class or a turned box's angle.
    std::erase_if(readings, [&](const SplitLevel& level) {
      return channels(level.distances) % 4 != 0 || channels(level.distances) == 0 ||
             channels(level.classes) == 0 || (has_sum && !holds_scores(level.classes));
    });
    const auto narrow = [&](const auto& holds) {
      if (readings.size() > 1) {
        prefer(readings, holds);
      }
    };
    narrow([&](const SplitLevel& level) {
      return settler_.context().allows_classes(channels(level.classes));
    });
    narrow([&](const SplitLevel& level) { return holds_scores(level.classes); });
    narrow([&](const SplitLevel& level) { return !holds_lone_bins(level.classes); });
    narrow([&](const SplitLevel& level) { return channels(level.distances) == 64; });
    if (readings.size() > 1 && channels(maps[0]) != channels(maps[1])) {
      settler_.fail_ambiguous(maps[0],
                              "may hold a split head's distances or its classes: set model.labels");
    }
    // Both makers put the distances first.
    return readings.empty() ? std::nullopt : std::optional(readings.front());
  }

  Settler& settler_;
  Layout layout_;
};

}  // namespace

SplitHead find_split_head(Settler& settler) {
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    const LevelFinder finder(settler, layout);
    if (std::vector levels = finder.find(); !levels.empty()) {
      settler.context().require_classes(finder.channels(levels[0].classes));
      return {std::move(levels), layout};
    }
  }
  std::vector<TensorInfo> seen = settler.context().outputs;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    seen[i].shape = settler.shape_of(i);
  }
  const Size input = settler.input_for(settler.options.facts.outputs[0]);
  fail(ErrorCode::bad_recipe,
       "a split YOLO head has, for each stride of the {}x{} input, [1,4*bins,H,W], "
       "[1,classes,H,W] and perhaps [1,1,H,W], or else one map of [1,anchors*(5+classes),H,W], or "
       "the same as NHWC; the model has {}. Change decode.type, or choose with decode.outputs",
       input.width, input.height, list_outputs(seen));
}

}  // namespace foveal::tasks::yolo
