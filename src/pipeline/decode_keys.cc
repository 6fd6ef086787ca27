// The keys of [decode].

#include "pipeline/decode_keys.h"

#include "core/fail.h"
#include "core/formats.h"
#include "pipeline/key_makers.h"

namespace foveal::values {
namespace {

template <auto kMember, class Kind>
Key decode(std::string_view name, const Kind& kind, std::string_view help) {
  return key<&Settings::decode, kMember>(name, kind, help);
}

Choice<DecodeType> decode_types() {
  return {{"classify", DecodeType::classify},
          {"yolo", DecodeType::yolo},
          {"yolox", DecodeType::yolox},
          {"ssd", DecodeType::ssd},
          {"boxes-scores", DecodeType::boxes_scores},
          {"detr", DecodeType::detr},
          {"segment", DecodeType::segment},
          {"raw", DecodeType::raw}};
}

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
          {"fractions", Coordinates::fractions}};
}

Choice<BoxOrder> box_orders() {
  return {{"auto", BoxOrder::automatic},
          {"xyxy", BoxOrder::xyxy},
          {"yxyx", BoxOrder::yxyx},
          {"cxcywh", BoxOrder::cxcywh}};
}

bool assign_multi_label(const Entry& entry, Settings& settings) {
  const std::optional flag = Flag::read(entry);
  const MultiLabel stated = flag == true ? MultiLabel::yes : MultiLabel::no;
  settings.decode.multi_label = flag ? stated : MultiLabel::automatic;
  return flag || read_word(entry) == "auto";
}

bool assign_background(const Entry& entry, Settings& settings) {
  std::optional<int>& background = settings.decode.background;
  background = whole(0, kMaxSide).read(entry);
  if (read_word(entry) == "none") {
    background = DecodeOptions::kNoBackground;
  }
  return background || read_word(entry) == "auto";
}

bool assign_anchors(const Entry& entry, Settings& settings) {
  const std::optional sides = Numbers{kPositive}.read(entry);
  store(settings.decode.anchors, sides.value_or(std::vector<double>()));
  return sides || read_word(entry) == "auto";
}

}  // namespace

std::vector<Key> decode_keys() {
  using D = DecodeOptions;
  return {
      decode<&D::type>("decode.type", decode_types(), "What the model's outputs mean."),
      decode<&D::outputs>("decode.outputs", Texts(), "The outputs to decode. Default: all."),
      decode<&D::score>("decode.score", kFraction, "Report only scores above this."),
      decode<&D::activation>("decode.activation", activations(),
                             "What turns the model's values into scores."),
      {"decode.multi_label", "auto, true or false",
       "Whether each class has a score of its own, and does not compete with the others.",
       assign_multi_label},
      decode<&D::top_k>("decode.top_k", whole(1, kMaxSide),
                        "Classify: how many classes to report."),
      decode<&D::layout>("decode.layout", output_layouts(),
                         "A YOLO's or a segmenter's output; v8 also serves YOLO11."),
      decode<&D::iou>("decode.iou", kFraction, "Drop a box that overlaps a better one by more."),
      decode<&D::agnostic>("decode.agnostic", Flag(),
                           "Let boxes of any class suppress each other."),
      decode<&D::max_detections>("decode.max_detections", whole(1, kMaxSide),
                                 "The most boxes to report."),
      decode<&D::coordinates>("decode.coordinates", units(), "The unit of the model's boxes."),
      decode<&D::boxes>("decode.boxes", box_orders(), "The order of a box's four values."),
      {"decode.background", "auto, none or a class number",
       "Boxes-scores, and a segmenter's verdict: the class that stands for nothing.",
       assign_background},
      decode<&D::strides>("decode.strides", Numbers{whole(1, 1024)}, "YOLOX: its grids' strides."),
      {"decode.anchors", "auto, or a list of positive numbers",
       "A split YOLOv5: each anchor's width and height, from the finest stride on.",
       assign_anchors},
      decode<&D::upsample>(
          "decode.upsample",
          Choice<Upsample>{{"bilinear", Upsample::bilinear}, {"nearest", Upsample::nearest}},
          "Segment: how scores are enlarged before the best class is taken."),
  };
}

std::string decode_word(const DecodeOptions& options, std::string_view key) {
  const auto word = [](const auto& choice, auto meaning) {
    return std::string(
        choice.words[std::ranges::find(choice.meanings, meaning) - choice.meanings.begin()]);
  };
  const int background = options.background.value_or(DecodeOptions::kNoBackground);
  const std::map<std::string_view, std::string> words{
      {"type", word(decode_types(), options.type)},
      {"layout", word(output_layouts(), options.layout)},
      {"activation", word(activations(), options.activation)},
      {"multi_label", fmt::to_string(options.multi_label == MultiLabel::yes)},
      {"background", background < 0 ? "none" : fmt::to_string(background)},
      {"boxes", word(box_orders(), options.boxes)},
      {"coordinates", word(units(), options.coordinates)},
      {"iou", fmt::to_string(options.iou)},
      {"score", fmt::to_string(options.threshold())}};
  return words.at(key);
}

}  // namespace foveal::values
