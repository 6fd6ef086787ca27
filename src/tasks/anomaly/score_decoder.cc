// Reads the score and the map that a model gives itself.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "results/detections.h"
#include "results/fields/anomaly.h"
#include "tasks/activation.h"
#include "tasks/anomalib.h"
#include "tasks/anomaly/decoders.h"
#include "tasks/metadata.h"
#include "tasks/outputs.h"

namespace foveal::tasks::anomaly {
namespace {

constexpr std::string_view kScoreOrMap =
    "decode.type anomaly needs a score, a map such as [1,1,256,256], or both; choose them with "
    "decode.outputs, or for a backbone set decode.bank";

struct Reading {
  /// The outputs, by index.
  std::optional<std::size_t> score;
  std::optional<std::size_t> map;
  /// The model's own verdict, where the threshold is taken to be the model's.
  std::optional<std::size_t> label;
  std::optional<float> raw_threshold;
  /// The shares of the input that the graph keeps, about its middle.
  double kept_width = 1;
  double kept_height = 1;
};

std::optional<Size> map_size(Shape shape) {
  std::erase(shape, 1);
  return shape.size() == 2
             ? std::optional(Size{static_cast<int>(shape[1]), static_cast<int>(shape[0])})
             : std::nullopt;
}

class ScoreDecoder final : public Decoder {
 public:
  ScoreDecoder(const DecodeContext& context, const Reading& reading)
      : context_(context), reading_(reading) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    const std::size_t source = reading_.map.value_or(reading_.score.value_or(0));
    read_scores(outputs, source, cells_);
    const Size size = map_size(outputs[source].shape).value_or(Size{1, 1});
    if (std::ssize(cells_) != std::int64_t{size.width} * size.height) {
      refuse_shape(context_.outputs[source].name, outputs[source].shape, kScoreOrMap);
    }
    read_scores(outputs, reading_.score.value_or(source), scores_);
    const float score = std::ranges::max(scores_);
    require_same_verdict(outputs, score);

    const auto [width, height] = geometry.tensor;
    const Size kept{static_cast<int>(std::lround(width * reading_.kept_width)),
                    static_cast<int>(std::lround(height * reading_.kept_height))};
    const Rect covers{(width - kept.width) / 2, (height - kept.height) / 2, kept.width,
                      kept.height};
    if (kept != geometry.tensor) {
      result.seen = place_in_frame(box_of(covers), geometry);
    }
    result.anomaly = {score, context_.options.threshold(),
                      anomaly_map({size, cells_, box_of(covers)}, geometry)};
    find_anomalous_regions(result, context_.options.max_detections);
  }

 private:
  void read_scores(std::span<const TensorView> outputs, std::size_t index,
                   std::vector<float>& scores) const {
    FloatOutput output(context_, index);
    output.load(outputs);
    scores.assign(output.values().begin(), output.values().end());
    if (scores.empty()) {
      output.refuse(kScoreOrMap);
    }
    if (const std::optional raw = reading_.raw_threshold) {
      for (float& value : scores) {
        value = 1 - *raw / (std::max(value, 0.F) + *raw);
      }
    } else if (!are_scores(scores)) {
      fail(
          ErrorCode::bad_recipe,
          "the model's output '{}' has {:.4g}, which is no score from 0 to 1; if it is a distance, "
          "set decode.raw_threshold to the least that is a defect",
          output.name(), *std::ranges::find_if_not(scores, is_score));
    }
  }

  void require_same_verdict(std::span<const TensorView> outputs, float score) const {
    // More than f16 rounds by.
    constexpr float kTie = 1e-3F;
    if (!reading_.label) {
      return;
    }
    FloatOutput label(context_, *reading_.label);
    label.load(outputs);
    const float threshold = context_.options.threshold();
    if (std::abs(score - threshold) > kTie &&
        std::ranges::any_of(label.values(), std::identity()) != (score > threshold)) {
      fail(ErrorCode::bad_recipe,
           "the model's '{}' for a score of {:.3f} shows that its threshold is not {}; set "
           "decode.score",
           label.name(), score, threshold);
    }
  }

  DecodeContext context_;
  Reading reading_;
  std::vector<float> cells_;
  std::vector<float> scores_;
};

}  // namespace

MakeDecoder settle_scores(Settler& settler, const AnomalyOptions& own) {
  settler.accept_keys({"centre_crop"});
  settler.refuse_if(own.centre_crop.empty() || own.centre_crop.size() > 2, "centre_crop",
                    "takes one share, or two");
  settler.options.facts.hides_edges = std::ranges::min(own.centre_crop) < 1;
  const bool is_anomalib = has_anomalib_outputs(settler.evidence.model);
  Reading reading{.raw_threshold = own.raw_threshold,
                  .kept_width = own.centre_crop.front(),
                  .kept_height = own.centre_crop.back()};
  for (const std::size_t index : choose_outputs(settler.context(), 0)) {
    const std::string& name = settler.output(index).name;
    if (is_anomalib && name != kAnomalibScore && name != kAnomalibMap) {
      reading.label = name == kAnomalibLabel ? index : reading.label;
      continue;
    }
    const Shape shape = settler.shape_of(index);
    std::optional<std::size_t>& role = map_size(shape) ? reading.map : reading.score;
    if (role || (!map_size(shape) && element_count(shape) != 1)) {
      refuse_shape(name, shape, kScoreOrMap);
    }
    role = index;
    settler.options.facts.outputs.push_back(index);
  }
  if (!reading.score && !reading.map) {
    fail(ErrorCode::bad_recipe, "{}", kScoreOrMap);
  }
  const auto source = settler.options.sources.find("score");
  const bool is_stated = own.raw_threshold || (source != settler.options.sources.end() &&
                                               source->second != kByAnomalibGraph);
  if (!is_stated && !is_anomalib) {
    fail(ErrorCode::bad_recipe,
         "nothing says which score is a defect; set decode.score, or for a model that gives "
         "distances decode.raw_threshold");
  }
  reading.label = is_stated ? std::nullopt : reading.label;
  return decoder_of<ScoreDecoder>(reading);
}

}  // namespace foveal::tasks::anomaly
