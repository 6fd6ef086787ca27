// A YOLOv5's or a YOLOX's head that ends before its box decoding, as Rockchip's exports do. Each
// stride has one map, whose cells hold for each anchor a box, its objectness and its classes.

#include <algorithm>

#include "core/fail.h"
#include "decode/activation.h"
#include "decode/box_decoder.h"
#include "decode/feature_map.h"
#include "decode/kinds.h"
#include "decode/split_layout.h"
#include "decode/yolo_layout.h"

namespace foveal {
namespace {

constexpr std::int64_t kObjectness = 4;
constexpr std::int64_t kFirstClass = 5;

/// YOLOX has no anchors, and one box in each cell.
std::int64_t boxes_per_cell(const DecodeOptions& options) {
  return options.type == DecodeType::yolox
             ? 1
             : std::ssize(options.anchors) / 2 / std::ssize(options.facts.maps);
}

class GridMapsDecoder final : public BoxDecoder {
 public:
  explicit GridMapsDecoder(const DecodeContext& context)
      : BoxDecoder(context),
        per_cell_(boxes_per_cell(context.options)),
        least_(before_activation(context.options.activation, threshold())) {
    for (const GridMap& map : context.options.facts.maps) {
      maps_.emplace_back(context, map.output, map.stride);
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

  [[nodiscard]] bool is_yolox() const { return options().type == DecodeType::yolox; }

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
      return 4 * values[2 + i] * values[2 + i] * options().anchors[2 * anchor + i];
    };
    return {(2 * values[0] - 0.5F + column) * stride, (2 * values[1] - 0.5F + row) * stride,
            side(0), side(1)};
  }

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

/// Training fits them to the data, and the file does not keep them.
void require_anchors(const Settler& settler, std::int64_t channels) {
  const DecodeOptions& options = settler.options;
  if (options.anchors.empty()) {
    settler.ask(options.facts.maps[0].output,
                "such maps need the anchors that the model was trained with: set decode.anchors to "
                "their widths and heights, which for YOLOv5 on COCO are [10,13, 16,30, 33,23, "
                "30,61, 62,45, 59,119, 116,90, 156,198, 373,326]; or for a YOLOX, use its preset");
  }
  const std::size_t strides = options.facts.maps.size();
  settler.refuse_if(
      options.anchors.size() % (2 * strides) != 0, "anchors",
      fmt::format("must have as many widths and heights for each of the {} strides", strides));
  const std::int64_t count = boxes_per_cell(options);
  settler.refuse_if(channels % count != 0 || channels / count <= kFirstClass, "anchors",
                    fmt::format("has {0} for each stride, but {1} channels are not {0}*(5+classes)",
                                count, channels));
}

/// Read as a YOLOX's, a YOLOv5's maps would give wrong boxes with good scores.
void refuse_anchored_maps(Settler& settler, std::size_t index, std::int64_t channels) {
  const bool may_be_anchored = channels % 3 == 0 && channels / 3 > kFirstClass;
  if (!may_be_anchored || !settler.labels.empty()) {
    return;
  }
  // A YOLOX's offsets and logarithms of sizes do not keep to that range.
  if (!settler.shows_probabilities(index).empty() ||
      are_scores(settler.probe().outputs[index].to_floats())) {
    settler.ask(index,
                "all its values are from 0 to 1, as a YOLOv5's are: set decode.type to yolo, or "
                "for a YOLOX set model.labels");
  }
}

}  // namespace

bool find_grid_maps(Settler& settler) {
  ModelFacts& facts = settler.options.facts;
  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    facts.level_layout = layout;
    facts.maps = list_grid_maps(settler, layout);
    if (!facts.maps.empty()) {
      return true;
    }
  }
  return false;
}

void settle_grid_maps(Settler& settler) {
  const DecodeOptions& options = settler.options;
  const std::size_t finest = options.facts.maps[0].output;
  const std::int64_t channels = channels_of(settler, finest, options.facts.level_layout);
  if (options.type == DecodeType::yolox) {
    settler.refuse_if(
        settler.evidence.stated.contains("strides") &&
            !std::ranges::equal(options.strides, options.facts.maps, {}, {}, &GridMap::stride),
        "strides", "are not those of the model's maps");
    refuse_anchored_maps(settler, finest, channels);
  } else {
    settler.take({"anchors"});
    require_anchors(settler, channels);
    settle_map_activation(settler, finest);
  }
  settler.context().require_classes(channels / boxes_per_cell(options) - kFirstClass);
  settle_grid_boxes(settler, BoxOrder::cxcywh);
}

std::unique_ptr<Decoder> make_grid_maps_decoder(const DecodeContext& context) {
  return std::make_unique<GridMapsDecoder>(context);
}

}  // namespace foveal
