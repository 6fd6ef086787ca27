#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "foveal/tensor.h"
#include "recipe/table.h"

namespace foveal {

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
enum class Coordinates { automatic, pixels, fractions, frame };
enum class BoxOrder { automatic, xyxy, yxyx, cxcywh };
/// What loading finds out, and no key states.
struct ModelFacts {
  /// The outputs to read, by index, in the order of the decoder's roles.
  std::vector<std::size_t> outputs;
  /// Whether scores are known to lie from 0 to 1 before any activation.
  bool has_probabilities = false;
  /// Whether only a convention speaks for the boxes' unit.
  bool assumes_unit = false;
  /// With `Coordinates::frame`: the model divides its boxes by the scale that it is told. Otherwise
  /// it multiplies their fractions by the frame's size.
  bool divides_by_scale = false;
  /// Those of `decode.classes`, by number.
  std::vector<int> classes;
  bool finds_blobs = false;
  /// Whether the graph crops its input.
  bool hides_edges = false;
  /// Whether the decoder runs non-maximum suppression.
  bool suppresses = true;
  /// Ultralytics keeps the classes apart in its suppression by moving each this much further along
  /// both axes. That rounds their boxes, by up to 0.03 of a pixel at 80 classes, which decides a
  /// close call.
  float class_spacing = 0;
  /// The graph drops all scores up to this.
  std::optional<float> score_floor;
  /// The most boxes that the model's own list holds, in all and of one class.
  std::optional<std::int64_t> list_size;
  std::optional<std::int64_t> class_list_size;
  /// Whether `list_size` is the limit of its suppression, and not its output's length.
  bool suppression_limits_list = false;
  /// Whether only a convention speaks for `list_size`.
  bool assumes_list_size = false;
  /// Whether the model gives its boxes in an order of its own, such as by score.
  bool has_ranked_rows = false;
  /// Whether boxes and scores share the first of `outputs`, or each of a split head's.
  bool joins_boxes_and_scores = false;
  /// Whether that is a YOLO's whole head, which `foveal convert` can cut before its box decoding.
  bool can_split_head = false;
  /// Whether one list holds the boxes of all the images of a batch.
  bool mixes_batch = false;
};

/// The keys of [decode] that several tasks share. Once they are settled, none that the decoder
/// reads is automatic.
struct DecodeOptions {
  static constexpr int kNoBackground = -1;

  std::string type;
  std::vector<std::string> outputs;
  /// The two kinds of item in `decode.classes`.
  std::vector<std::string> class_labels;
  std::vector<int> class_numbers;
  std::optional<float> score;
  Activation activation = Activation::automatic;
  MultiLabel multi_label = MultiLabel::automatic;
  OutputLayout layout = OutputLayout::automatic;
  float iou = 0.45F;
  bool agnostic = false;
  int max_detections = 300;
  Coordinates coordinates = Coordinates::automatic;
  BoxOrder boxes = BoxOrder::automatic;
  std::optional<int> background;

  ModelFacts facts;
  /// For each key that is not left to its default, by its last word: where its value is from.
  std::map<std::string, std::string, std::less<>> sources;

  /// The task's own, where no key states one.
  float usual_score = 0;

  /// The score that an object, a class or a mask's pixel must exceed.
  [[nodiscard]] float threshold() const { return score.value_or(usual_score); }
  [[nodiscard]] bool reports(int class_id) const {
    return facts.classes.empty() || std::ranges::count(facts.classes, class_id) > 0;
  }
};

const Table<DecodeOptions>& decode_table();

/// The value of each key that loading may settle, by its last word, as a recipe would have it.
std::vector<std::pair<std::string, std::string>> decode_words(const DecodeOptions& options);

}  // namespace foveal
