// The keys of [decode].

#include "core/formats.h"
#include "pipeline/key_makers.h"

namespace foveal::values {
namespace {

template <auto kMember, class Kind>
Key decode(std::string_view name, const Kind& kind, std::string_view help) {
  return key<&Settings::decode, kMember>(name, kind, help);
}

bool assign_background(const Entry& entry, Settings& settings) {
  std::optional<int>& background = settings.decode.background;
  background = whole(0, kMaxSide).read(entry);
  if (read_word(entry) == "none") {
    background = DecodeOptions::kNoBackground;
  }
  return background || read_word(entry) == "auto";
}

}  // namespace

std::vector<Key> decode_keys() {
  using D = DecodeOptions;
  return {
      decode<&D::type>("decode.type",
                       Choice<DecodeType>{{"classify", DecodeType::classify},
                                          {"yolo", DecodeType::yolo},
                                          {"yolox", DecodeType::yolox},
                                          {"ssd", DecodeType::ssd},
                                          {"boxes-scores", DecodeType::boxes_scores},
                                          {"detr", DecodeType::detr},
                                          {"segment", DecodeType::segment},
                                          {"raw", DecodeType::raw}},
                       "What the model's outputs mean."),
      decode<&D::outputs>("decode.outputs", Texts(), "The outputs to decode. Default: all."),
      decode<&D::score>("decode.score", kFraction, "Report only scores above this."),
      decode<&D::activation>("decode.activation",
                             Choice<Activation>{{"auto", Activation::automatic},
                                                {"softmax", Activation::softmax},
                                                {"sigmoid", Activation::sigmoid},
                                                {"none", Activation::none}},
                             "What turns the model's values into scores."),
      decode<&D::top_k>("decode.top_k", whole(1, kMaxSide),
                        "Classify: how many classes to report."),
      decode<&D::layout>("decode.layout",
                         Choice<YoloLayout>{{"auto", YoloLayout::automatic},
                                            {"v5", YoloLayout::v5},
                                            {"v8", YoloLayout::v8},
                                            {"end-to-end", YoloLayout::end_to_end},
                                            {"split", YoloLayout::split}},
                         "YOLO: the output's layout; v8 also serves YOLO11."),
      decode<&D::iou>("decode.iou", kFraction, "Drop a box that overlaps a better one by more."),
      decode<&D::agnostic>("decode.agnostic", Flag(),
                           "Let boxes of any class suppress each other."),
      decode<&D::max_detections>("decode.max_detections", whole(1, kMaxSide),
                                 "The most boxes to report."),
      decode<&D::coordinates>("decode.coordinates",
                              Choice<Coordinates>{{"auto", Coordinates::automatic},
                                                  {"pixels", Coordinates::pixels},
                                                  {"fractions", Coordinates::fractions}},
                              "The unit of the model's boxes."),
      decode<&D::boxes>(
          "decode.boxes",
          Choice<BoxOrder>{
              {"xyxy", BoxOrder::xyxy}, {"yxyx", BoxOrder::yxyx}, {"cxcywh", BoxOrder::cxcywh}},
          "Boxes-scores: the order of a box's four values."),
      {"decode.background", "auto, none or a class number",
       "Boxes-scores, and a segmenter's verdict: the class that stands for nothing.",
       assign_background},
      decode<&D::strides>("decode.strides", Numbers{whole(1, 1024)}, "YOLOX: its grids' strides."),
  };
}

}  // namespace foveal::values
