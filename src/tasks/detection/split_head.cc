#include "tasks/detection/split_head.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <string>

#include "core/fail.h"
#include "core/tensors.h"
#include "tasks/detection/feature_map.h"

namespace foveal {
namespace {

using Indices = std::vector<std::size_t>;

class LevelFinder {
 public:
  LevelFinder(Settler& settler, Layout layout, std::int64_t extra_values)
      : settler_(settler), layout_(layout), extra_values_(extra_values) {}

  /// The output that holds the extras of all strides, if there is one.
  [[nodiscard]] std::optional<std::size_t> shared_extras() const {
    const Indices& all = settler_.options.facts.outputs;
    std::map<int, std::int64_t> cells;
    for (const std::size_t index : all) {
      cells[stride(index)] = stride(index) > 0 ? elements(index) / channels(index) : 0;
    }
    const auto counts = std::views::values(cells);
    const std::int64_t total = std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
    const auto found = std::ranges::find_if(all, [&](std::size_t index) {
      return stride(index) == 0 && elements(index) == extra_values_ * total && total > 0 &&
             settler_.shape_of(index).back() == total;
    });
    return found != all.end() ? std::optional(*found) : std::nullopt;
  }

  /// Empty unless the chosen outputs are such a head in this layout.
  [[nodiscard]] std::vector<SplitLevel> find() const {
    const std::optional shared = shared_extras();
    std::map<int, Indices> by_stride;
    for (const std::size_t index : settler_.options.facts.outputs) {
      if (index != shared) {
        by_stride[stride(index)].push_back(index);
      }
    }
    std::vector<SplitLevel> levels;
    for (auto& [own_stride, maps] : by_stride) {
      const bool needs_extras = own_stride > 0 && extra_values_ > 0 && !shared;
      const std::optional extras = needs_extras ? take_extras(maps) : std::nullopt;
      std::optional level = own_stride > 0 ? read_level(own_stride, maps) : std::nullopt;
      if (!level || (needs_extras && !extras) ||
          (!levels.empty() && classes(*level) != classes(levels[0]))) {
        return {};
      }
      level->extras = extras;
      levels.push_back(*level);
    }
    return levels;
  }

  [[nodiscard]] std::int64_t classes(const SplitLevel& level) const {
    return channels(level.classes) - (level.classes == level.distances ? kJoinedDistances : 0);
  }

 private:
  [[nodiscard]] int stride(std::size_t index) const {
    return stride_of(settler_.shape_of(index), layout_, settler_.input_for(index));
  }

  [[nodiscard]] std::int64_t elements(std::size_t index) const {
    return static_cast<std::int64_t>(element_count(settler_.shape_of(index)));
  }

  [[nodiscard]] std::int64_t channels(std::size_t index) const {
    const Shape shape = settler_.shape_of(index);
    return shape[MapAxes(shape, layout_).channel];
  }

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

  /// Where the classes have as many channels, the extras are no scores, or else come last.
  [[nodiscard]] std::optional<std::size_t> take_extras(Indices& maps) const {
    Indices fitting;
    std::ranges::copy_if(maps, std::back_inserter(fitting),
                         [&](std::size_t index) { return channels(index) == extra_values_; });
    if (fitting.size() > 1) {
      prefer(fitting, [&](std::size_t index) { return !holds_scores(index); });
    }
    if (fitting.empty()) {
      return std::nullopt;
    }
    std::erase(maps, fitting.back());
    return fitting.back();
  }

  [[nodiscard]] std::optional<SplitLevel> read_level(int stride, Indices maps) const {
    if (maps.size() == 1 && extra_values_ > 0 && channels(maps[0]) > kJoinedDistances) {
      return SplitLevel{stride, maps[0], maps[0]};
    }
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
  std::int64_t extra_values_;
};

}  // namespace

SplitHead find_split_head(Settler& settler, std::int64_t extra_values) {
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    const LevelFinder finder(settler, layout, extra_values);
    if (std::vector levels = finder.find(); !levels.empty()) {
      settler.context().require_classes(finder.classes(levels[0]));
      return {std::move(levels), layout, finder.shared_extras()};
    }
  }
  std::vector<TensorInfo> seen = settler.context().outputs;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    seen[i].shape = settler.shape_of(i);
  }
  const Size input = settler.input_for(settler.options.facts.outputs[0]);
  const std::string others = extra_values > 0 ? fmt::format("and [1,{},H,W]", extra_values)
                                              : "or else one map of [1,anchors*(5+classes),H,W]";
  fail(ErrorCode::bad_recipe,
       "a split YOLO head has, for each stride of the {}x{} input, [1,4*bins,H,W], "
       "[1,classes,H,W] and perhaps [1,1,H,W], {}, or "
       "the same as NHWC; the model has {}. Change decode.type, or choose with decode.outputs",
       input.width, input.height, others, list_outputs(seen));
}

}  // namespace foveal
