// Settles what a segmenter's output holds.

#include "tasks/task.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/tensors.h"
#include "tasks/outputs.h"
#include "tasks/segment/decoder.h"

namespace foveal::tasks::segment {
namespace {

struct SegmentOptions {
  Upsample upsample = Upsample::bilinear;
  bool blobs = false;
};

const Table<SegmentOptions>& own_table() {
  static const Table<SegmentOptions> table(
      {Table<SegmentOptions>::key<&SegmentOptions::upsample>(
           "decode.upsample",
           values::Choice<Upsample>{{"bilinear", Upsample::bilinear},
                                    {"nearest", Upsample::nearest}},
           "Segment: how scores are enlarged before the best class is taken."),
       Table<SegmentOptions>::key<&SegmentOptions::blobs>(
           "decode.blobs", values::Flag(),
           "Segment: give each connected region as a detection, in place of the mask.")});
  return table;
}

bool holds_class_numbers(const Settler& settler, std::size_t index) {
  const TensorInfo& output = settler.output(index);
  const bool is_float =
      output.dtype == DType::f32 || output.dtype == DType::f16 || output.dtype == DType::f64;
  return !is_float && !output.quantization;
}

/// Of the two ways to read four axes, the one that has a channel for each label, and then the one
/// that has the input's proportions.
void settle_channel_axis(Settler& settler, std::size_t index, const Shape& shape) {
  using Reading = std::pair<OutputLayout, MapShape>;
  std::vector<Reading> readings;
  for (const OutputLayout layout : {OutputLayout::nchw, OutputLayout::nhwc}) {
    const std::optional map = MapShape::over(shape, layout);
    if (map && (readings.empty() || shape.size() >= 4)) {
      readings.emplace_back(layout, *map);
    }
  }
  const std::int64_t labels = std::ssize(settler.labels);
  const std::size_t possible = readings.size();
  prefer(readings, [&](const Reading& reading) {
    return reading.second.channels == labels || (reading.second.channels == 1 && labels == 2);
  });
  const std::string_view source = readings.size() < possible ? kByLabels : kByShape;
  const Size input = settler.input_for(index);
  prefer(readings, [&](const Reading& reading) {
    const auto [width, height] = reading.second.size;
    const int stride = input.width / width;
    return Size{stride * width, stride * height} == input;
  });
  prefer(readings, [&](const Reading& reading) {
    // A stride rounds each side by less than a cell.
    const auto [width, height] = reading.second.size;
    const double slope = static_cast<double>(input.height) / input.width;
    return std::abs(slope * width - height) < 1 + slope;
  });
  if (readings.size() > 1) {
    settler.fail_ambiguous(index,
                           "either axis may hold its channels: set decode.layout to nchw or nhwc");
  }
  if (!readings.empty()) {
    settler.decide(readings.front().first, source);
  }
}

/// The one channel, or class 1, is the object. One label is its name.
void settle_foreground(Settler& settler) {
  if (settler.labels.size() == 1) {
    settler.refuse_if(settler.options.background.value_or(0) != 0, "background",
                      "must be 0, since the one label names class 1");
    settler.labels.insert(settler.labels.begin(), "background");
  }
  settler.context().require_classes(2);
  settler.decide_background(named_background(settler.labels).value_or(0), kByConvention);
}

constexpr std::string_view kMultiLabelQuestion =
    "its channels may compete for a pixel, or each be a mask of its own: set decode.multi_label to "
    "false or true";

/// Logits mostly compete. With no labels, though, class 0 then goes unjudged, so probe runs must
/// not look like a model of sigmoids, which finds no class where there is nothing.
void settle_competing_logits(Settler& settler, std::size_t index, const MapShape& map,
                             std::string_view source) {
  if (settler.options.multi_label == MultiLabel::automatic && settler.evidence.is_judged &&
      settler.labels.empty() && !settler.options.background) {
    const std::vector<float> values = settler.probe().outputs[index].to_floats();
    const std::int64_t cells = std::ssize(values) / map.channels;
    if (2 * std::ranges::count_if(values, [](float value) { return value >= 0; }) < cells) {
      settler.fail_ambiguous(index, kMultiLabelQuestion);
    }
  }
  settler.decide(MultiLabel::no, source);
}

/// Whether a pixel's score must pass `decode.score`, and not only be the best.
bool judges_by_threshold(const DecodeOptions& options, const MapShape& map) {
  return map.channels == 1 || options.multi_label == MultiLabel::yes;
}

/// Sets the activation that logits need, or none.
void settle_mask_activation(Settler& settler, std::size_t index, const MapShape& map) {
  DecodeOptions& options = settler.options;
  const Ending ending = settler.evidence.origin(index).ending;
  const bool has_thresholds = judges_by_threshold(options, map);
  const Activation for_logits = has_thresholds ? Activation::sigmoid : Activation::softmax;
  if (const std::string_view source = settler.shows_probabilities(index); !source.empty()) {
    settler.decide(Activation::none, source);
  } else if (ending == Ending::linear) {
    settler.decide(for_logits, settler.by_graph());
  } else if (options.multi_label == MultiLabel::no && !has_thresholds) {
    // The best class is the same with any activation.
    settler.decide(Activation::none, options.sources.at("multi_label"));
  }
}

void probe_mask(Settler& settler, std::size_t index, const MapShape& map) {
  DecodeOptions& options = settler.options;
  const bool has_thresholds = judges_by_threshold(options, map);
  const std::int64_t cells = std::int64_t{map.size.width} * map.size.height;
  const ProbedValues probed =
      settler.probe_scores(index, map.channels, options.layout == OutputLayout::nchw ? cells : 1);
  // A map that is never negative may be a score of any range, which a sigmoid would misjudge.
  if (probed == ProbedValues::logits || (probed == ProbedValues::large && !has_thresholds)) {
    settler.decide(has_thresholds ? Activation::sigmoid : Activation::softmax, kByProbe);
    settle_competing_logits(settler, index, map, kByProbe);
  } else if (probed == ProbedValues::distributions) {
    settler.decide(Activation::none, kByProbe);
    settler.decide(MultiLabel::no, kByProbe);
  } else {
    settler.fail_ambiguous(
        index, has_thresholds
                   ? "its values may be logits or scores: set decode.activation to sigmoid "
                     "or none, or for class numbers decode.layout to class-map"
                   : kMultiLabelQuestion);
  }
}

void settle_mask_scores(Settler& settler, std::size_t index, const MapShape& map) {
  DecodeOptions& options = settler.options;
  settler.accept_keys({"activation", "upsample"});
  if (map.channels == 1) {
    settler.refuse_if(options.activation == Activation::softmax, "activation",
                      "must be sigmoid or none, since the softmax of one channel is always 1");
    settle_foreground(settler);
    options.multi_label = MultiLabel::no;
  } else {
    settler.accept_keys({"multi_label"});
    settler.context().require_classes(map.channels);
    settler.reconcile_multi_label();
    const Ending ending = settler.evidence.origin(index).ending;
    if (ending == Ending::sigmoid || ending == Ending::softmax) {
      settler.decide(ending == Ending::sigmoid ? MultiLabel::yes : MultiLabel::no,
                     settler.by_graph());
    } else if (ending == Ending::linear) {
      settle_competing_logits(settler, index, map, kByConvention);
    }
  }
  if (options.activation == Activation::automatic) {
    settle_mask_activation(settler, index, map);
  }
  if (options.activation == Activation::automatic || options.multi_label == MultiLabel::automatic) {
    probe_mask(settler, index, map);
  }
  options.facts.has_probabilities =
      options.activation == Activation::none && !settler.shows_probabilities(index).empty();
  if (judges_by_threshold(options, map)) {
    settler.accept_keys({"score"});
  }
  settler.require_background_below(std::max(map.channels, 2));
}

MakeDecoder settle(Settler& settler) {
  DecodeOptions& options = settler.options;
  settler.accept_keys({"layout", "background", "classes", "blobs"});
  settler.refuse_if(
      options.layout != OutputLayout::automatic && options.layout < OutputLayout::nchw, "layout",
      "must be nchw, nhwc or class-map for a segmenter");
  options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = options.facts.outputs[0];
  const Shape shape = settler.shape_of(index);
  if (MapShape::over(shape, OutputLayout::class_map)) {
    if (holds_class_numbers(settler, index)) {
      settler.decide(OutputLayout::class_map, "the output's type");
    } else if (settler.evidence.origin(index).ending == Ending::choice) {
      settler.decide(OutputLayout::class_map, settler.by_graph());
    }
  }
  if (options.layout == OutputLayout::automatic) {
    settle_channel_axis(settler, index, shape);
  }
  const std::optional map = MapShape::over(shape, options.layout);
  if (!map) {
    refuse_shape(settler.output(index).name, shape, kMaskOutputs);
  }
  if (options.layout != OutputLayout::class_map) {
    settle_mask_scores(settler, index, *map);
  } else if (settler.labels.size() == 1) {
    settle_foreground(settler);
  }
  const Upsample upsample = settler.read(own_table()).upsample;
  if (options.layout == OutputLayout::class_map && upsample == Upsample::nearest) {
    settler.accept_keys({"upsample"});
  }
  settler.require_background_below(std::ssize(settler.labels));
  if (const std::optional named = named_background(settler.labels)) {
    settler.decide_background(*named, kByLabels);
  }
  const bool has_unnamed_background =
      settler.labels.empty() && options.multi_label != MultiLabel::yes;
  settler.decide_background(has_unnamed_background ? 0 : DecodeOptions::kNoBackground,
                            kByConvention);

  // It stays idle where a flag or `eval` has turned the blobs off.
  if (settler.is_stated("blobs")) {
    settler.accept_keys({"max_detections"});
  }
  if (settler.read(own_table()).blobs) {
    options.facts.finds_blobs = true;
    settler.declare_field("boxes");
    settler.declare_field("instance_masks");
    return mask_decoder(upsample);
  }
  const bool is_wide = settler.labels.size() > 255 || map->channels > 255;
  settler.declare_field("mask", {{"mask", is_wide ? DType::u16 : DType::u8, {-1, -1}}});
  return mask_decoder(upsample);
}

}  // namespace

Task task() {
  return {.name = "segment",
          .settle = settle,
          .usual_score = 0.5F,
          .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
          .ultralytics_task = "semantic",
          .presets = {{"ultralytics-semantic",
                       "Ultralytics' LetterBox, for its semantic segmenters", R"(
[preprocess]
size = [640, 640]
fit = "letterbox"
anchor = "center"
rounding = "even"
gain = "each-axis"
pad = 114
resize = "opencv-linear"
channels = "rgb"
divisor = 255
[decode]
type = "segment"
)",
                       Preset::kOnlyByName}}};
}

}  // namespace foveal::tasks::segment
