// Ultralytics' pose models: a detector whose rows end in key points.

#include "tasks/task.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "recipe/parser.h"
#include "tasks/activation.h"
#include "tasks/detection/yolo_table.h"
#include "tasks/outputs.h"
#include "tasks/ultralytics.h"

namespace foveal::tasks::pose {
namespace {

constexpr std::string_view kPoseOutputs =
    "decode.type pose needs [1,4+classes+points*values,boxes] (v8) or [1,boxes,6+points*values] "
    "(end-to-end), as decode.keypoints and the labels allow";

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

class PoseDecoder final : public YoloTableDecoder {
 public:
  PoseDecoder(const DecodeContext& context, KeypointShape keypoints)
      : YoloTableDecoder(context, keypoints.columns(), kPoseOutputs), keypoints_(keypoints) {}

 private:
  void add_attributes(std::int64_t row, Size input, Detection& detection) override {
    const Size unit = options().coordinates == Coordinates::fractions ? input : Size{1, 1};
    const Tensor points(DType::f32, {keypoints_.points, 3});
    auto* next = static_cast<float*>(points.view().data);
    for (std::int64_t first = 0; first < keypoints_.columns(); first += keypoints_.values) {
      const float x = attribute(row, first) * unit.width;
      const float y = attribute(row, first + 1) * unit.height;
      const float score = keypoints_.values == 3 ? attribute(row, first + 2) : 1;
      if (!std::isfinite(x + y)) {
        fail(ErrorCode::runtime_failed, "the model gave an infinite key point");
      }
      if (!is_score(score)) {
        output().refuse("a key point's third value is no score: check decode.keypoints");
      }
      next = std::ranges::copy(std::array{x, y, score}, next).out;
    }
    detection.attributes["keypoints"] = points;
  }

  KeypointShape keypoints_;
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
  settler.declare_field("keypoints",
                        {{.name = "keypoints", .dtype = DType::f32, .shape = {points, 3}}});
  return *own.keypoints;
}

void apply_metadata(Settler& settler) {
  const ExportedHead head = exported_head(settler.evidence);
  settler.decide(head.in_fractions ? Coordinates::fractions : Coordinates::pixels, kByMetadata);
  settler.decide(head.is_list ? OutputLayout::end_to_end : OutputLayout::v8, kByMetadata);
  settler.options.facts.score_floor = head.score_floor;
}

void settle_layout(Settler& settler, std::size_t output, KeypointShape keypoints) {
  const Shape shape = settler.shape_of(output);
  std::vector layouts{OutputLayout::v8, OutputLayout::end_to_end};
  if (const OutputLayout given = settler.options.layout; given != OutputLayout::automatic) {
    settler.refuse_if(std::ranges::count(layouts, given) == 0, "layout",
                      "must be v8 or end-to-end for a pose model");
    layouts = {given};
  }
  std::erase_if(layouts, [&](OutputLayout layout) {
    const std::optional table = YoloTable::over(shape, layout, keypoints.columns());
    return !table || (!table->is_list() && !settler.context().allows_classes(table->classes()));
  });
  if (layouts.empty()) {
    settler.fail_ambiguous(output, kPoseOutputs);
  }
  // A head has more candidate boxes than each has values.
  prefer(layouts, [&](auto layout) {
    return layout != OutputLayout::v8 || shape.rbegin()[1] < shape.back();
  });
  if (layouts.size() > 1) {
    settler.fail_ambiguous(output,
                           "it can be read in two ways: set decode.layout to v8 or end-to-end");
  }
  settler.decide(layouts[0], kByShape);
}

MakeDecoder settle(Settler& settler) {
  DecodeOptions& options = settler.options;
  const bool is_export = ultralytics_task_of(settler.evidence.model) == "pose";
  if (is_export) {
    apply_metadata(settler);
  }
  settle_detector(settler);
  settler.accept_keys({"layout", "keypoints"});
  settler.refuse_if(options.activation == Activation::sigmoid, "activation",
                    "must be none, since a pose export ends in its own sigmoid");
  settler.decide(Activation::none, kByConvention);
  options.facts.outputs = choose_outputs(settler.context(), 1);
  options.facts.joins_boxes_and_scores = true;
  const std::size_t output = options.facts.outputs[0];
  const KeypointShape keypoints = settle_keypoints(settler, output);
  settle_layout(settler, output, keypoints);
  if (options.layout == OutputLayout::end_to_end) {
    settle_table_list(settler, output, /*is_padded=*/is_export);
  }
  settler.decide(BoxOrder::cxcywh, kByConvention);
  settle_unit(settler, output, Coordinates::pixels,
              [&](const Shape& shape, std::span<const float> values) {
                return table_boxes(shape, values, options.layout, keypoints.columns());
              });
  return decoder_of<PoseDecoder>(keypoints);
}

}  // namespace

Task task() {
  return {.name = "pose",
          .settle = settle,
          .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
          .ultralytics_task = "pose"};
}

}  // namespace foveal::tasks::pose
