// Each task's decoder by itself: tensors in, a result out, and no runtime.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "recipe/parser.h"
#include "tasks/decoding.h"

namespace foveal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Size kInput{64, 64};

/// Zeros, but for `values`, which lie `step` apart from `first` on.
Tensor planted(Shape shape, const std::vector<float>& values, int first = 0, int step = 1) {
  Tensor tensor(DType::f32, std::move(shape));
  std::ranges::fill(tensor.bytes(), std::byte{0});
  for (std::size_t i = 0; i < values.size(); ++i) {
    static_cast<float*>(tensor.view().data)[first + i * step] = values[i];
  }
  return tensor;
}

/// Settles the keys of [decode] for a model of two classes that always gives `outputs`, and decodes
/// them for a frame of twice the input's size.
Result decode(std::string_view keys, const std::vector<Tensor>& outputs) {
  ModelInfo model;
  model.inputs = {{.name = "image", .dtype = DType::f32, .shape = {1, 3, 64, 64}}};
  std::vector<TensorView> views;
  for (const Tensor& output : outputs) {
    model.outputs.push_back({.name = fmt::format("output{}", views.size()),
                             .dtype = output.dtype(),
                             .shape = output.shape()});
    views.push_back(output.view());
  }
  const Decoding decoding =
      settle_decoding(parse_keys(fmt::format("decode = {{ {} }}", keys), "test"), {"nut", "bolt"},
                      {.model = model,
                       .input = kInput,
                       .origin = [](std::size_t) { return OutputOrigin(); },
                       .run_probe = [&](int) { return Probe{kInput, outputs}; }});
  Result result;
  const Preprocessor stretch({.size = kInput, .fit = Fit::stretch});
  decoding.make_decoder()->decode(views, stretch.geometry({128, 128}), result);
  return result;
}

std::vector<std::string> detections(std::string_view keys, const std::vector<Tensor>& outputs) {
  std::vector<std::string> found;
  for (const Detection& one : decode(keys, outputs).detections) {
    found.push_back(
        fmt::format("{} {:.2f} at {:.1f}", one.label, one.score,
                    fmt::join(std::array{one.box.x1, one.box.y1, one.box.x2, one.box.y2}, " ")));
  }
  return found;
}

constexpr const char* kBolt = "bolt 0.75 at 32.0 32.0 96.0 80.0";

TEST(Decoders, YoloReadsEachLayout) {
  const auto yolo = [](const Tensor& output) { return detections("type = 'yolo'", {output}); };
  EXPECT_THAT(yolo(planted({1, 6, 84}, {32, 28, 32, 24, 0.1, 0.75}, 7, 84)), ElementsAre(kBolt));
  EXPECT_THAT(yolo(planted({1, 252, 7}, {32, 28, 32, 24, 0.9375, 0.1, 0.8})), ElementsAre(kBolt));
  EXPECT_THAT(yolo(planted({1, 300, 6}, {16, 16, 48, 40, 0.75, 1})), ElementsAre(kBolt));
}

TEST(Decoders, YoloSuppressesWithinAClass) {
  const Tensor output = planted({1, 84, 6}, {32, 28, 32, 24, 0, 0.75,  //
                                             33, 28, 32, 24, 0, 0.6,   //
                                             32, 28, 32, 24, 0.5, 0});
  EXPECT_THAT(detections("type = 'yolo', layout = 'v8-transposed'", {output}),
              ElementsAre(kBolt, "nut 0.50 at 32.0 32.0 96.0 80.0"));
}

TEST(Decoders, YoloxAddsItsGrid) {
  const Tensor output =
      planted({1, 84, 7}, {0, 0.5, std::log(4.F), std::log(3.F), 1, 0, 0.75}, 28 * 7);
  EXPECT_THAT(detections("type = 'yolox'", {output}), ElementsAre(kBolt));
}

TEST(Decoders, SsdStopsAtItsCount) {
  EXPECT_THAT(detections("type = 'ssd'", {planted({1, 2, 4}, {0.25, 0.25, 0.625, 0.75, 0, 0, 1, 1}),
                                          planted({1, 2}, {1, 0}), planted({1, 2}, {0.75, 0.7}),
                                          planted({1}, {1})}),
              ElementsAre(kBolt));
}

TEST(Decoders, DetrLeavesOutItsLastColumn) {
  const Tensor logits =
      planted({1, 2, 3}, {std::log(0.1F), std::log(0.75F), std::log(0.15F), 0, 0, 9});
  const Tensor boxes = planted({1, 2, 4}, {0.5, 0.4375, 0.5, 0.375, 0.5, 0.5, 1, 1});
  EXPECT_THAT(detections("type = 'detr'", {logits, boxes}), ElementsAre(kBolt));
}

TEST(Decoders, BoxesScoresLeavesOutTheBackground) {
  const Tensor scores = planted({1, 3, 2}, {0.25, 0.75, 1, 0, 1, 0});
  const Tensor boxes = planted({1, 3, 4}, {0.25, 0.25, 0.75, 0.625, 0, 0, 1, 1, 0, 0, 1, 1});
  EXPECT_THAT(detections("type = 'boxes-scores', background = 0", {scores, boxes}),
              ElementsAre(kBolt));
}

TEST(Decoders, PoseKeepsEachBoxsPointsThroughSuppression) {
  const Tensor list = planted({1, 300, 8}, {17, 16, 48, 40, 0.5, 1, 1, 1,  //
                                            16, 16, 48, 40, 0.75, 1, 20, 70});
  const Result result = decode("type = 'pose', keypoints = [1, 2], iou = 0.5", {list});
  ASSERT_EQ(result.detections.size(), 1);
  EXPECT_THAT(result.detections[0].attributes.at("keypoints").to_floats(), ElementsAre(40, 128, 1));
}

TEST(Decoders, ClassifyAppliesSoftmaxAndRanks) {
  const Result result =
      decode("type = 'classify', activation = 'softmax'", {planted({1, 2}, {0, std::log(3.F)})});
  ASSERT_EQ(result.classes.size(), 2);
  EXPECT_EQ(result.classes[0].label, "bolt");
  EXPECT_FLOAT_EQ(result.classes[0].score, 0.75);
  EXPECT_FLOAT_EQ(result.classes[1].score, 0.25);
}

TEST(Decoders, SegmentCountsTheFramesPixels) {
  Tensor scores = planted({1, 2, 8, 8}, std::vector<float>(64, 1));
  static_cast<float*>(scores.view().data)[64] = 2;
  const Result result = decode("type = 'segment', upsample = 'nearest'", {scores});
  ASSERT_EQ(result.segments.size(), 2);
  EXPECT_EQ(result.segments[1].label, "bolt");
  EXPECT_EQ(result.segments[1].pixels, 16 * 16);
  EXPECT_EQ(result.mask.row(15)[15], 1);
  EXPECT_EQ(result.mask.row(15)[16], 0);
}

TEST(Decoders, RawCopiesTheOutputs) {
  const Tensor output = planted({1, 2}, {3, 4});
  const Result result = decode("type = 'raw'", {output});
  ASSERT_EQ(result.outputs.size(), 1);
  EXPECT_THAT(result.outputs[0].tensor.to_floats(), ElementsAre(3, 4));
  EXPECT_NE(result.outputs[0].tensor.view().data, output.view().data);
}

TEST(Decoders, ANanIsNeverAFrameWithNothingInIt) {
  EXPECT_THAT([] { decode("type = 'yolo'", {planted({1, 6, 84}, {NAN}, 400)}); },
              ThrowsMessage<Error>(HasSubstr("NaN")));
}

}  // namespace
}  // namespace foveal
