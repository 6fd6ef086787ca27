// Ultralytics' pose models: a detector whose rows end in key points.

#include "tasks/task.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/fail.h"
#include "recipe/parser.h"
#include "results/fields/keypoints.h"
#include "tasks/activation.h"
#include "tasks/detection/yolo_head.h"
#include "tasks/outputs.h"
#include "tasks/ultralytics.h"

namespace foveal::tasks::pose {
namespace {

struct KeypointShape {
  std::int64_t points = 0;
  /// x and y, and a score if there are three.
  std::int64_t values = 0;

  [[nodiscard]] std::int64_t columns() const { return points * values; }
};

struct PoseOptions {
  std::optional<KeypointShape> keypoints;
};

const Table<PoseOptions>& own_table() {
  const auto assign = [](const Entry& entry, PoseOptions& options) {
    const std::vector pair =
        values::Numbers{values::whole(1, 10'000)}.read(entry).value_or(std::vector<double>());
    options.keypoints.reset();
    if (pair.size() == 2 && (pair[1] == 2 || pair[1] == 3)) {
      options.keypoints = {static_cast<std::int64_t>(pair[0]), static_cast<std::int64_t>(pair[1])};
    }
    return options.keypoints || values::read_word(entry) == "auto";
  };
  static const Table<PoseOptions> table({Table<PoseOptions>::custom<&PoseOptions::keypoints>(
      "decode.keypoints", "auto, or [points, 2 or 3]",
      "Pose: the key points of each object, and the values of each, as in kpt_shape.", assign)});
  return table;
}

class KeypointReader final : public Extras {
 public:
  KeypointReader(const DecodeContext& /*context*/, KeypointShape shape) : step_(shape.values) {}

  void decode_cell(const HeadCell& cell, std::span<float> values, Box& /*box*/) const override {
    const auto place = [&](float offset, float index) {
      return cell.stride * (cell.has_bins ? 2 * offset + index : offset + index + 0.5F);
    };
    for (std::size_t i = 0; i < values.size() && !cell.is_activated; i += step_) {
      values[i] = place(values[i], cell.column);
      values[i + 1] = place(values[i + 1], cell.row);
      activate(Activation::sigmoid, values.subspan(i + 2, step_ - 2));
    }
  }

  void describe(const KeptBox& kept, Detection& detection) override {
    const std::span values = kept.values;
    std::vector<Keypoint> points;
    for (std::size_t i = 0; i < values.size(); i += step_) {
      points.push_back(
          {values[i] * kept.unit[0], values[i + 1] * kept.unit[1], step_ == 3 ? values[i + 2] : 1});
      if (!is_score(points.back().score)) {
        fail(ErrorCode::bad_recipe,
             "a key point's third value is no score: check decode.keypoints");
      }
    }
    set_keypoints(detection, std::move(points), kept.geometry);
  }

 private:
  std::size_t step_;
};

/// No output's shape tells where the classes end and the points begin.
KeypointShape settle_keypoints(Settler& settler, std::size_t output) {
  PoseOptions own = settler.read(own_table());
  const std::string noted = metadata_value(settler.evidence.model, "kpt_shape");
  if (!own.keypoints && !noted.empty()) {
    own = own_table().read(parse_override("decode.keypoints", noted, kByMetadata, false));
    settler.options.sources["keypoints"] = kByMetadata;
  }
  if (!own.keypoints) {
    settler.fail_ambiguous(
        output,
        "nothing says how many key points it holds: set decode.keypoints to the kpt_shape "
        "of its training, which for COCO is [17, 3]");
  }
  const auto [points, values] = *own.keypoints;
  settler.own_keys.push_back(
      {"keypoints", fmt::format("[{}, {}]", points, values), settler.options.sources["keypoints"]});
  return *own.keypoints;
}

MakeDecoder settle(Settler& settler) {
  DecodeOptions& options = settler.options;
  options.facts.outputs = choose_outputs(settler.context(), 0);
  const KeypointShape shape = settle_keypoints(settler, options.facts.outputs[0]);
  MakeDecoder decoder =
      settle_yolo(settler, {"pose", extras_of<KeypointReader>(shape.columns(), shape)});
  settler.refuse_if(
      options.activation == Activation::sigmoid && options.layout != OutputLayout::split,
      "activation", "must be none, since a pose export ends in its own sigmoid");
  settler.accept_keys({"keypoints"});
  settler.declare_field("keypoints", {keypoints_array(shape.points)});
  return decoder;
}

}  // namespace

Task task() {
  return {.name = "pose",
          .settle = settle,
          .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
          .ultralytics_task = "pose"};
}

}  // namespace foveal::tasks::pose
