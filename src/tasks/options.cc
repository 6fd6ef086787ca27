#include "tasks/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string_view>
#include <variant>

#include "core/formats.h"
#include "tasks/task.h"

namespace foveal {
namespace {

using namespace values;

Choice<Activation> activations() {
  return {{"auto", Activation::automatic},
          {"softmax", Activation::softmax},
          {"sigmoid", Activation::sigmoid},
          {"none", Activation::none}};
}

Choice<OutputLayout> output_layouts() {
  return {{"auto", OutputLayout::automatic},
          {"v5", OutputLayout::v5},
          {"v7", OutputLayout::v7},
          {"v8", OutputLayout::v8},
          {"v8-transposed", OutputLayout::v8_transposed},
          {"end-to-end", OutputLayout::end_to_end},
          {"split", OutputLayout::split},
          {"nchw", OutputLayout::nchw},
          {"nhwc", OutputLayout::nhwc},
          {"class-map", OutputLayout::class_map}};
}

Choice<Coordinates> units() {
  return {{"auto", Coordinates::automatic},
          {"pixels", Coordinates::pixels},
          {"fractions", Coordinates::fractions},
          {"frame", Coordinates::frame}};
}

Choice<BoxOrder> box_orders() {
  return {{"auto", BoxOrder::automatic},
          {"xyxy", BoxOrder::xyxy},
          {"yxyx", BoxOrder::yxyx},
          {"cxcywh", BoxOrder::cxcywh}};
}

bool assign_multi_label(const Entry& entry, DecodeOptions& options) {
  const std::optional flag = Flag::read(entry);
  const MultiLabel stated = flag == true ? MultiLabel::yes : MultiLabel::no;
  options.multi_label = flag ? stated : MultiLabel::automatic;
  return flag || read_word(entry) == "auto";
}

bool assign_background(const Entry& entry, DecodeOptions& options) {
  std::optional<int>& background = options.background;
  background = whole(0, kMaxSide).read(entry);
  if (read_word(entry) == "none") {
    background = DecodeOptions::kNoBackground;
  }
  return background || read_word(entry) == "auto";
}

bool assign_classes(const Entry& entry, DecodeOptions& options) {
  options.class_labels.clear();
  options.class_numbers.clear();
  for (const Scalar& item : entry.items) {
    if (const auto* label = std::get_if<std::string>(&item)) {
      options.class_labels.push_back(*label);
    } else if (const auto* number = std::get_if<double>(&item); number != nullptr && *number >= 0 &&
                                                                *number <= kMaxSide &&
                                                                *number == std::trunc(*number)) {
      options.class_numbers.push_back(static_cast<int>(*number));
    } else {
      return false;
    }
  }
  return !entry.items.empty();
}

Key<DecodeOptions> type_key() {
  std::vector<std::string_view> names;
  std::ranges::transform(all_tasks(), std::back_inserter(names), &Task::name);
  return Table<DecodeOptions>::custom<&DecodeOptions::type>(
      "decode.type", alternatives(names), "What the model's outputs mean.",
      [](const Entry& entry, DecodeOptions& options) {
        options.type = read_word(entry);
        return find_task(options.type) != nullptr;
      });
}

}  // namespace

const Table<DecodeOptions>& decode_table() {
  using D = DecodeOptions;
  using T = Table<D>;
  static const T table({
      type_key(),
      T::key<&D::outputs>("decode.outputs", Texts(), "The outputs to decode. Default: all."),
      T::custom<&D::class_labels>("decode.classes", "a list of labels or class numbers",
                                  "Report only the boxes and the masks of these. Default: all.",
                                  assign_classes)
          .with(&KeyInfo::takes_names,
                [](std::string_view value) {
                  return value.find_first_not_of("0123456789, []") != std::string_view::npos;
                }),
      T::key<&D::score>("decode.score", kFraction, "Report only scores above this."),
      T::key<&D::activation>("decode.activation", activations(),
                             "What turns the model's values into scores."),
      T::custom<&D::multi_label>(
          "decode.multi_label", "auto, true or false",
          "Whether each class has a score of its own, and does not compete with the others.",
          assign_multi_label),
      T::key<&D::layout>("decode.layout", output_layouts(),
                         "A YOLO's or a segmenter's output; v8 also serves YOLO11."),
      T::key<&D::iou>("decode.iou", kFraction, "Drop a box that overlaps a better one by more."),
      T::key<&D::agnostic>("decode.agnostic", Flag(),
                           "Let boxes of any class suppress each other."),
      T::key<&D::max_detections>("decode.max_detections", whole(1, kMaxSide),
                                 "The most boxes to report."),
      T::key<&D::coordinates>("decode.coordinates", units(), "The unit of the model's boxes."),
      T::key<&D::boxes>("decode.boxes", box_orders(), "The order of a box's four values."),
      T::custom<&D::background>(
          "decode.background", "auto, none or a class number",
          "Boxes-scores, and a segmenter's verdict: the class that stands for nothing.",
          assign_background),
  });
  return table;
}

std::vector<std::pair<std::string, std::string>> decode_words(const DecodeOptions& options) {
  const int background = options.background.value_or(DecodeOptions::kNoBackground);
  return {{"type", options.type},
          {"layout", std::string(output_layouts().word_for(options.layout))},
          {"activation", std::string(activations().word_for(options.activation))},
          {"multi_label", fmt::to_string(options.multi_label == MultiLabel::yes)},
          {"background", background < 0 ? "none" : fmt::to_string(background)},
          {"boxes", std::string(box_orders().word_for(options.boxes))},
          {"coordinates", std::string(units().word_for(options.coordinates))},
          {"iou", fmt::to_string(options.iou)},
          {"score", fmt::to_string(options.threshold())}};
}

}  // namespace foveal
