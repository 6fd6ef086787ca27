#include <algorithm>
#include <cmath>

#include "core/formats.h"
#include "foveal/io.h"
#include "io/draw/canvas.h"
#include "support/support.h"

namespace foveal {
namespace {

constexpr Color kGrey{90, 90, 90};

Image flat(const ImageSpec& spec, std::uint8_t value = 90) {
  Image image(spec);
  std::fill_n(image.row(0), buffer_size(spec), value);
  return image;
}

Color pixel(const Image& image, int x, int y) {
  return {image.row(y)[3 * x], image.row(y)[3 * x + 1], image.row(y)[3 * x + 2]};
}

std::string bytes_drawn(const Image& image) { return {image.row(0), image.row(image.height)}; }

Image with_box(const std::string& label, const Box& box) {
  return draw(flat({PixelFormat::gray, 200, 100}), {.detections = {{7, label, 0.9F, box}}});
}

TEST(Draw, ConvertsTheFrameToRgb) {
  const std::array<std::uint8_t, 4> bytes{1, 2, 3, 4};
  const auto drawn = [&](PixelFormat format) {
    return pixel(draw(ImageView::over({format, 1, 1}, bytes.data(), bytes.size()), {}), 0, 0);
  };
  EXPECT_EQ(drawn(PixelFormat::rgba), (Color{1, 2, 3}));
  EXPECT_EQ(drawn(PixelFormat::bgr), (Color{3, 2, 1}));
  EXPECT_EQ(drawn(PixelFormat::gray), (Color{1, 1, 1}));
}

TEST(Draw, FramesABoxAndLeavesItsInsideAlone) {
  const Image image = with_box("dent", {50, 40, 150, 90});
  const Color color = pixel(image, 50, 65);
  EXPECT_NE(color, kGrey);
  EXPECT_EQ(pixel(image, 149, 65), color);
  EXPECT_EQ(pixel(image, 100, 89), color);
  EXPECT_EQ(pixel(image, 60, 24), color);
  EXPECT_EQ(pixel(image, 100, 65), kGrey);
}

TEST(Draw, KeepsALabelInsideTheImage) {
  const Image image = with_box("scratch", {190, 0, 200, 10});
  EXPECT_NE(pixel(image, 140, 1), kGrey);
  EXPECT_EQ(pixel(image, 140, 30), kGrey);
}

TEST(Draw, NumbersALabelThatItCannotDraw) {
  const test::Warnings warnings;
  const Box box{50, 40, 150, 90};
  EXPECT_EQ(bytes_drawn(with_box("a\U0010FFFF", box)), bytes_drawn(with_box("#7", box)));
  EXPECT_THAT(warnings.messages, testing::Contains(testing::HasSubstr("U+10FFFF")));
}

TEST(Draw, ShortensALabelBetweenCharacters) {
  std::string label;
  for (int i = 0; i < 200; ++i) {
    label += "é";
  }
  const Box box{0, 40, 150, 90};
  const std::string shortened = bytes_drawn(with_box(label, box));
  int matches = 0;
  for (std::size_t letters = 1; letters < 40; ++letters) {
    matches += bytes_drawn(with_box(label.substr(0, 2 * letters) + "..", box)) == shortened ? 1 : 0;
  }
  EXPECT_GT(matches, 0);
}

TEST(Draw, TintsAMaskButNotItsBackgroundOrWhatWasUnseen) {
  const Image frame = flat({PixelFormat::rgb, 300, 200});
  const Result result{.mask = flat({PixelFormat::gray, 300, 200}, 0),
                      .segments = {{0, "background", 30000}, {3, "rust", 15000}}};
  std::fill(result.mask.row(100), result.mask.row(150), 3);
  std::fill(result.mask.row(150), result.mask.row(200), 255);
  const Image image = draw(frame, result);
  EXPECT_EQ(pixel(image, 250, 50), kGrey);
  EXPECT_NE(pixel(image, 250, 125), kGrey);
  EXPECT_EQ(pixel(image, 250, 175), kGrey);
  EXPECT_LT(pixel(image, 30, 12)[0], 50) << "the legend";
  EXPECT_FAILS(draw(flat({PixelFormat::rgb, 3, 2}), result), bad_argument, "300x200", "3x2");
}

TEST(Draw, TakesTheBackgroundFromTheResultOrElseFromItsLabels) {
  const auto is_tinted = [](const char* label, std::optional<int> background) {
    const Result result{.mask = flat({PixelFormat::gray, 300, 200}, 2),
                        .segments = {{2, label, 60000}},
                        .background = background};
    return pixel(draw(flat({PixelFormat::rgb, 300, 200}), result), 250, 150) != kGrey;
  };
  EXPECT_FALSE(is_tinted("No object", std::nullopt));
  EXPECT_TRUE(is_tinted("belt", std::nullopt));
  EXPECT_FALSE(is_tinted("belt", 2));
  EXPECT_TRUE(is_tinted("background", -1));
}

TEST(Draw, TakesAnySizeAndAnyBox) {
  const Result result{
      .classes = {{-1, std::string(5000, 'w'), NAN}},
      .detections = {{1, "a", 1, {NAN, -1e30F, INFINITY, 5}}, {2, "", 0, {9, 9, 1, 1}}}};
  for (const Size size : {Size{1, 1}, Size{500, 2}, Size{3, 300}, Size{64, 64}}) {
    EXPECT_EQ(draw(flat({PixelFormat::bgra, size.width, size.height}), result).size(), size);
  }
}

}  // namespace
}  // namespace foveal
