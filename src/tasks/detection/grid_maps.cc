#include "tasks/detection/grid_maps.h"

#include <algorithm>
#include <string_view>

#include "core/fail.h"
#include "core/memory.h"
#include "tasks/activation.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/detection/feature_map.h"

namespace foveal {
namespace {

constexpr std::int64_t kObjectness = 4;

std::int64_t boxes_per_cell(const GridHead& head) {
  return head.anchors.empty() ? 1 : std::ssize(head.anchors) / 2 / std::ssize(head.maps);
}

class GridMapsDecoder final : public BoxDecoder {
 public:
  GridMapsDecoder(const DecodeContext& context, const GridHead& head)
      : BoxDecoder(context),
        anchors_(head.anchors),
        per_cell_(boxes_per_cell(head)),
        least_(before_activation(context.options.activation, threshold())) {
    for (const GridMap& map : head.maps) {
      maps_.emplace_back(context, map.output, map.stride, head.layout);
    }
  }

 private:
  void collect(std::span<const TensorView> outputs, Size input) override {
    for (std::size_t level = 0; level < maps_.size(); ++level) {
      maps_[level].load(outputs, input);
      for (std::int64_t anchor = 0; anchor < per_cell_; ++anchor) {
        collect_anchor(level, anchor);
      }
    }
  }

  void collect_anchor(std::size_t level, std::int64_t anchor) {
    const FeatureMap& map = maps_[level];
    const std::int64_t length = map.channels / per_cell_;
    map.read_channel(anchor * length + kObjectness, objectness_);
    check(map, objectness_);
    for (std::int64_t cell = 0; cell < std::ssize(objectness_); ++cell) {
      if (objectness_[cell] <= least_) {
        continue;
      }
      const std::int64_t row = cell / map.columns;
      const std::int64_t column = cell % map.columns;
      map.read_cell(row, column, cell_);
      const std::span values = std::span(cell_).subspan(anchor * length, length);
      // YOLOv5's boxes go through its sigmoid too.
      const std::span squashed = values.subspan(is_yolox() ? kObjectness : 0);
      check(map, squashed);
      activate(options().activation, squashed);
      const std::span classes = values.subspan(kFirstClass);
      const auto best = std::ranges::max_element(classes);
      if (const float score = values[kObjectness] * *best; score > threshold()) {
        add(is_yolox()
                ? yolox_box(values, column, row, map.stride())
                : anchored_box(values, column, row, map.stride(), level * per_cell_ + anchor),
            score, best - classes.begin());
      }
    }
  }

  [[nodiscard]] bool is_yolox() const { return anchors_.empty(); }

  void check(const FeatureMap& map, std::span<const float> scores) const {
    if (options().activation == Activation::none && !are_scores(scores)) {
      refuse_score(map.name(), *std::ranges::find_if_not(scores, is_score));
    }
  }

  /// The centre may lie half a cell outside its own, and each side be four times the anchor's.
  [[nodiscard]] std::array<float, 4> anchored_box(std::span<const float> values, float column,
                                                  float row, float stride,
                                                  std::size_t anchor) const {
    const auto side = [&](std::size_t i) {
      return 4 * values[2 + i] * values[2 + i] * anchors_[2 * anchor + i];
    };
    return {(2 * values[0] - 0.5F + column) * stride, (2 * values[1] - 0.5F + row) * stride,
            side(0), side(1)};
  }

  std::vector<float> anchors_;
  std::int64_t per_cell_;
  /// The threshold before the activation.
  float least_;
  std::vector<FeatureMap> maps_;
  std::vector<float> objectness_;
  std::vector<float> cell_;
};

std::int64_t channels_of(Settler& settler, std::size_t index, Layout layout) {
  const Shape shape = settler.shape_of(index);
  return shape[MapAxes(shape, layout).channel];
}

/// Empty unless the chosen outputs are as deep, and each has a stride of its own in this layout.
std::vector<GridMap> list_grid_maps(Settler& settler, Layout layout) {
  std::vector<GridMap> maps;
  for (const std::size_t index : settler.options.facts.outputs) {
    const int stride = stride_of(settler.shape_of(index), layout, settler.input_for(index));
    if (stride == 0 || std::ranges::count(maps, stride, &GridMap::stride) > 0) {
      return {};
    }
    maps.push_back({stride, index});
    const std::int64_t channels = channels_of(settler, index, layout);
    if (channels <= kFirstClass || channels != channels_of(settler, maps[0].output, layout)) {
      return {};
    }
  }
  std::ranges::sort(maps, {}, &GridMap::stride);
  return maps;
}

}  // namespace

bool is_split_head(const DecodeContext& context) {
  if (context.options.layout != OutputLayout::automatic) {
    return context.options.layout == OutputLayout::split;
  }
  const std::vector<std::size_t> chosen = choose_outputs(context, 0);
  return chosen.size() > 1 && std::ranges::all_of(chosen, [&](std::size_t index) {
           return context.outputs[index].shape.size() == 4;
         });
}

void settle_map_activation(Settler& settler, std::size_t index) {
  if (settler.options.activation != Activation::automatic) {
    return;
  }
  if (const std::string_view source = settler.shows_probabilities(index); !source.empty()) {
    settler.decide(Activation::none, source);
  } else if (settler.evidence.origin(index).ending == Ending::linear) {
    settler.decide(Activation::sigmoid, settler.by_graph());
  } else {
    // Where there is no object, a detector's logits are far below 0.
    const bool has_logits = settler.probe_scores(index, 1) != ProbedValues::undecided;
    settler.decide(has_logits ? Activation::sigmoid : Activation::none, kByProbe);
  }
}

std::optional<GridHead> find_grid_head(Settler& settler) {
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    if (std::vector maps = list_grid_maps(settler, layout); !maps.empty()) {
      return GridHead{std::move(maps), layout};
    }
  }
  return std::nullopt;
}

std::int64_t grid_channels(Settler& settler, const GridHead& head) {
  return channels_of(settler, head.maps[0].output, head.layout);
}

MakeDecoder settle_grid_head(Settler& settler, const GridHead& head) {
  settler.context().require_classes(grid_channels(settler, head) / boxes_per_cell(head) -
                                    kFirstClass);
  settler.options.facts.joins_boxes_and_scores = true;
  settle_grid_boxes(settler, BoxOrder::cxcywh);
  return decoder_of<GridMapsDecoder>(head);
}

std::int64_t count_cells(Size input, std::span<const int> strides) {
  std::int64_t cells = 0;
  for (const int stride : strides) {
    cells += std::int64_t{divide_up(input.width, stride)} * divide_up(input.height, stride);
  }
  return cells;
}

}  // namespace foveal
