#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "foveal/tensor.h"

namespace foveal {

enum class DecodeType { classify, yolo, yolox, ssd, boxes_scores, detr, segment, raw };
enum class OutputLayout {
  automatic,
  v5,
  v7,
  v8,
  v8_transposed,
  end_to_end,
  split,
  nchw,
  nhwc,
  class_map,
};
enum class Activation { automatic, softmax, sigmoid, none };
enum class MultiLabel { automatic, no, yes };
enum class Coordinates { automatic, pixels, fractions };
enum class BoxOrder { automatic, xyxy, yxyx, cxcywh };
enum class Upsample { bilinear, nearest };

/// The two outputs of a split YOLOv8's one stride, by their index among the model's.
struct SplitLevel {
  int stride;
  /// For each cell, its distances to a box's left, top, right and bottom.
  std::size_t distances;
  std::size_t classes;
};

/// The one output of a split YOLOv5's or YOLOX's stride.
struct GridMap {
  int stride;
  std::size_t output;
};

/// What loading finds out, and no key states.
struct ModelFacts {
  /// The outputs to read, by index, in the order of the decoder's roles.
  std::vector<std::size_t> outputs;
  /// Whether scores are known to lie from 0 to 1 before any activation.
  bool has_probabilities = false;
  /// Whether only a convention speaks for the boxes' unit.
  bool assumes_unit = false;
  /// Whether the decoder runs non-maximum suppression.
  bool suppresses = true;
  /// The graph drops all scores up to this.
  std::optional<float> score_floor;
  /// The most boxes that the model's own list holds, in all and of one class.
  std::optional<std::int64_t> list_size;
  std::optional<std::int64_t> class_list_size;
  /// Whether `list_size` is the limit of its suppression, and not its output's length.
  bool suppression_limits_list = false;
  /// A split head has one of these, from the finest stride on.
  std::vector<SplitLevel> levels;
  std::vector<GridMap> maps;
  Layout level_layout = Layout::nchw;
};

/// The recipe's [decode] table; docs/decoding.md explains each member. Once it is settled, none
/// that its decoder reads is automatic.
struct DecodeOptions {
  static constexpr int kNoBackground = -1;

  DecodeType type = DecodeType::raw;
  std::vector<std::string> outputs;
  std::optional<float> score;
  Activation activation = Activation::automatic;
  MultiLabel multi_label = MultiLabel::automatic;
  int top_k = 5;
  OutputLayout layout = OutputLayout::automatic;
  float iou = 0.45F;
  bool agnostic = false;
  int max_detections = 300;
  Coordinates coordinates = Coordinates::automatic;
  BoxOrder boxes = BoxOrder::automatic;
  std::optional<int> background;
  std::vector<int> strides{8, 16, 32};
  std::vector<float> anchors;
  Upsample upsample = Upsample::bilinear;

  ModelFacts facts;
  /// For each key that is not left to its default, by its last word: where its value is from.
  std::map<std::string, std::string, std::less<>> sources;

  /// The score that an object, a class or a mask's pixel must exceed.
  [[nodiscard]] float threshold() const {
    const bool is_half = type == DecodeType::detr || type == DecodeType::segment;
    const float usual = is_half ? 0.5F : 0.25F;
    return score.value_or(type == DecodeType::classify ? 0 : usual);
  }

  /// Whether the model gives its boxes in an order of its own, such as by score.
  [[nodiscard]] bool has_ranked_rows() const {
    return type == DecodeType::ssd || type == DecodeType::detr ||
           layout == OutputLayout::end_to_end || layout == OutputLayout::v7;
  }
};

}  // namespace foveal
