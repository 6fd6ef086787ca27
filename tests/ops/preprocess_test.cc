#include "foveal/preprocess.h"

#include <cstring>

#include "support/guarded.h"
#include "support/support.h"

namespace foveal {
namespace {

using testing::ElementsAre;

template <class T = std::uint8_t>
std::vector<T> run_on_row(PreprocessOptions options, const std::vector<std::uint8_t>& row) {
  options.channels = Channels::gray;
  const ImageSpec spec{PixelFormat::gray, static_cast<int>(row.size()), 1};
  const Tensor tensor = Preprocessor(options).run(ImageView::over(spec, row.data(), row.size()));
  std::vector<T> elements(tensor.view().element_count());
  std::memcpy(elements.data(), tensor.view().data, tensor.bytes().size());
  return elements;
}

Geometry letterbox(Size frame, int side, int stride = 0) {
  return Preprocessor({.size = {side, side}, .fit = Fit::letterbox, .stride = stride})
      .geometry(frame);
}

TEST(Preprocess, AThinScratchSurvivesAsItDidInTraining) {
  const auto resized = [](Resize mode) {
    return run_on_row({.size = {2, 1}, .resize = mode, .dtype = DType::u8},
                      {0, 0, 0, 255, 0, 0, 0, 0});
  };
  EXPECT_THAT(resized(Resize::pillow_bilinear), ElementsAre(46, 27));
  EXPECT_THAT(resized(Resize::pillow_bicubic), ElementsAre(50, 27));
  EXPECT_THAT(resized(Resize::opencv_linear), ElementsAre(0, 0));
  EXPECT_THAT(resized(Resize::opencv_area), ElementsAre(64, 0));
}

TEST(Preprocess, ACropRoundsItsOffsetToEven) {
  const Preprocessor crop({.size = {224, 224}, .fit = Fit::crop, .short_side = 256});
  EXPECT_EQ(crop.geometry({500, 375}).placed, (Rect{-58, -16, 341, 256}));
  EXPECT_EQ(crop.geometry({640, 427}).placed, (Rect{-80, -16, 383, 256}));
}

TEST(Preprocess, ALetterboxInvertsByItsNominalRatioAndWholePadding) {
  const Geometry geometry = letterbox({3775, 1571}, 1280);
  EXPECT_EQ(geometry.placed, (Rect{0, 373, 1280, 533}));
  const Box box = geometry.to_frame({0, 473, 1280, 473});
  EXPECT_NEAR(box.y1, 294.9, 0.05);
  EXPECT_NEAR(geometry.to_tensor(box).y1, 473, 1e-3);
}

TEST(Preprocess, ALetterboxCanInvertEachAxisByItsOwnGain) {
  const Preprocessor each({.size = {1280, 1280}, .fit = Fit::letterbox, .gain = Gain::each_axis});
  const Box box = each.geometry({3775, 1571}).to_frame({0, 373, 1280, 906});
  EXPECT_NEAR(box.x2, 3775, 1e-3);
  EXPECT_NEAR(box.y2, 1571, 1e-3);
}

TEST(Preprocess, AStridePadsOnlyToItsMultiple) {
  EXPECT_EQ(letterbox({1920, 1080}, 640).placed.y, 140);
  EXPECT_EQ(letterbox({1920, 1080}, 640, 32).placed.y, 12);
  EXPECT_EQ(letterbox({1920, 1080}, 640, 32).tensor, (Size{640, 384}));
  EXPECT_EQ(letterbox({1468, 1968}, 640, 32).placed.size(), (Size{477, 640}));
  EXPECT_EQ(letterbox({1468, 1968}, 640, 32).tensor, (Size{480, 640}));
}

TEST(Preprocess, ASliverKeepsOneRow) {
  const std::vector<std::uint8_t> white(8192 * 4, 255);
  const std::vector<float> values =
      Preprocessor({.size = {640, 640}, .fit = Fit::letterbox, .channels = Channels::gray})
          .run(ImageView::over({PixelFormat::gray, 8192, 4}, white.data(), white.size()))
          .to_floats();
  EXPECT_EQ(std::ranges::count(values, 255), 640);
}

TEST(Preprocess, HalfPrecisionHasTheRightBits) {
  EXPECT_THAT(run_on_row<std::uint16_t>({.fit = Fit::none, .divisor = 255, .dtype = DType::f16},
                                        {0, 114, 128, 255}),
              ElementsAre(0x0000, 0x3727, 0x3804, 0x3c00));
}

TEST(Preprocess, QuantisesWithTheScaleAndZeroPoint) {
  const PreprocessOptions options{
      .fit = Fit::none, .divisor = 255, .dtype = DType::i8, .quantization = {1 / 255.F, -128}};
  EXPECT_THAT(run_on_row<std::int8_t>(options, {0, 114, 255}), ElementsAre(-128, -14, 127));
}

/// The first pixel, or with `index` another.
std::vector<float> rgb_of(const ImageView& frame, int index = 0) {
  const auto all = Preprocessor({.fit = Fit::none, .layout = Layout::nhwc}).run(frame).to_floats();
  return {all.begin() + 3 * index, all.begin() + 3 * index + 3};
}

TEST(Preprocess, APaddedDecoderFrameKeepsItsColourInEachStandard) {
  std::vector<std::uint8_t> bytes(48, 255);
  std::fill_n(bytes.data(), 4, 120);
  std::fill_n(&bytes[8], 4, 120);
  std::ranges::copy(std::array{90, 180, 90, 180}, &bytes[32]);
  auto frame = ImageView::over({PixelFormat::nv12, 4, 2}, bytes.data(), bytes.size(), 8, 4);
  for (int pixel = 0; pixel < 8; ++pixel) {
    EXPECT_THAT(rgb_of(frame, pixel), ElementsAre(204, 94, 44));
  }
  const auto near = [](const std::vector<float>& rgb) {
    return testing::Pointwise(testing::FloatNear(1), rgb);
  };
  frame.range = YuvRange::full;
  EXPECT_THAT(rgb_of(frame), near({193, 96, 53}));
  frame.matrix = YuvMatrix::bt709;
  EXPECT_THAT(rgb_of(frame), near({202, 103, 49}));
  frame.range = YuvRange::limited;
  EXPECT_THAT(rgb_of(frame), near({214, 101, 41}));
}

TEST(Preprocess, ABayerPatternIsNamedAsCameraMakersNameIt) {
  const Image frame({PixelFormat::bayer_rggb, 8, 8});
  for (int i = 0; i < 64; ++i) {
    frame.row(0)[i] = 200 >> (i % 2 + i / 8 % 2);
  }
  for (const int pixel : {27, 28, 35, 36}) {
    EXPECT_THAT(rgb_of(frame, pixel), ElementsAre(200, 100, 50));
  }
}

TEST(Preprocess, EachBoxOfABatchEqualsItsOwnRegion) {
  const Image frame = test::Random(0).image({PixelFormat::nv12, 120, 80});
  PreprocessOptions options{.size = {16, 12}, .fit = Fit::letterbox};
  const Tensor batch(DType::f32, {2, 3, 12, 16});
  const std::array boxes{Box{3.5, 7.2, 40.1, 30}, Box{100, -9, 500, 21}};
  const std::vector geometries = Preprocessor(options).run(frame, boxes, batch);
  std::vector<float> expected;
  for (const Rect region : {Rect{3, 7, 38, 23}, Rect{100, 0, 20, 21}}) {
    options.region = region;
    std::ranges::copy(Preprocessor(options).run(frame).to_floats(), std::back_inserter(expected));
  }
  EXPECT_EQ(batch.to_floats(), expected);
  EXPECT_FLOAT_EQ(geometries[1].to_frame({2, 0, 8, 12}).x1, 100);
  EXPECT_FAILS(Preprocessor(options).run(frame, std::array{Box{0, 0, NAN, 1}, Box{}}, batch),
               bad_argument, "nan");
  options.region.width = 21;
  EXPECT_FAILS(Preprocessor(options).run(frame), bad_image, "21x21 at (100, 0)", "120x80");
}

TEST(Preprocess, NoFrameLeavesATraceInTheNext) {
  const PreprocessOptions options{.size = {48, 48}, .fit = Fit::letterbox, .pad = {114, 114, 114}};
  test::Random random(0);
  Preprocessor reused(options);
  const Tensor out(DType::f32, reused.shape({1, 1}));
  for (int i = 0; i < 40; ++i) {
    const Image frame = random.image(
        {PixelFormat::rgb, random.one_of({20, 90, 131}), random.one_of({20, 90, 131})});
    reused.run(frame, out);
    ASSERT_EQ(out.to_floats(), Preprocessor(options).run(frame).to_floats());
  }
}

TEST(Preprocess, NamesWhatIsWrongWithTheOptions) {
  EXPECT_FAILS(Preprocessor({}), bad_argument, "size", "0x0");
  EXPECT_FAILS(Preprocessor({.size = {8, 8}, .divisor = 0}), bad_argument, "divisor");
  EXPECT_FAILS(Preprocessor({.size = {8, 8}, .std = {1, NAN, 1}}), bad_argument, "std");
  EXPECT_FAILS(Preprocessor({.size = {8, 8}, .dtype = DType::i64}), bad_argument, "i64");
  EXPECT_FAILS(Preprocessor({.size = {8, 8}}, -1), bad_argument, "threads", "-1");
}

TEST(Preprocess, NamesBothShapesWhenTheOutputDoesNotFit) {
  const Image frame = test::Random(0).image({PixelFormat::rgb, 5, 4});
  Preprocessor preprocessor({.size = {8, 6}});
  EXPECT_FAILS(preprocessor.run(frame, Tensor(DType::f32, {1, 3, 8, 6})), bad_argument, "[1,3,8,6]",
               "[1,3,6,8]");
  const Tensor tensor(DType::f32, {1, 3, 6, 8});
  TensorView overlapping = tensor;
  overlapping.strides[2] = 16;
  EXPECT_FAILS(preprocessor.run(frame, overlapping), bad_argument, "stride of 16", "needs 32");
  EXPECT_FAILS(Preprocessor({.size = {8, 6}, .fit = Fit::none}).run(frame), bad_image, "5x4",
               "8x6");
}

}  // namespace
}  // namespace foveal
