#include "foveal/image.h"

#include "core/formats.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(ImageView, FindsThePlanesOfAPaddedBuffer) {
  const std::vector<std::uint8_t> bytes(48);
  const auto nv12 = ImageView::over({PixelFormat::nv12, 4, 2}, bytes.data(), bytes.size(), 8, 4);
  EXPECT_EQ(nv12.row(0, 1), bytes.data() + 32);

  const auto i420 = ImageView::over({PixelFormat::i420, 4, 2}, bytes.data(), bytes.size(), 8, 4);
  EXPECT_EQ(i420.row(0, 2), bytes.data() + 40);
  EXPECT_EQ(i420.planes[2].stride, 4);
}

TEST(ImageView, NeedsNoPaddingAfterTheLastRow) {
  const std::vector<std::uint8_t> bytes(28);
  EXPECT_EQ(ImageView::over({PixelFormat::rgb, 4, 2}, bytes.data(), 28, 16).row(1), &bytes[16]);
  EXPECT_FAILS(ImageView::over({PixelFormat::rgb, 4, 2}, bytes.data(), 27, 16), bad_argument,
               "27 bytes", "needs 28");
}

TEST(ImageView, NamesTheValueThatIsWrong) {
  const std::vector<std::uint8_t> bytes(1000);
  const auto over = [&](ImageSpec spec, int stride = 0, int rows = 0) {
    validate(ImageView::over(spec, bytes.data(), bytes.size(), stride, rows));
  };
  EXPECT_FAILS(over({PixelFormat::rgb, 0, 2}), bad_argument, "0x2");
  EXPECT_FAILS(over({PixelFormat::rgb, 4, 2}, 11), bad_argument, "11", "takes 12");
  EXPECT_FAILS(over({PixelFormat::rgb, 4, 2}, -12), bad_argument, "-12");
  EXPECT_FAILS(over({PixelFormat::rgb, 4, 2}, 12, 1), bad_argument, "1 allocated rows");
  EXPECT_FAILS(over({PixelFormat::yuyv, 5, 2}), bad_argument, "even width", "5");
  EXPECT_FAILS(over({PixelFormat::nv12, 4, 3}), bad_argument, "even height", "3");
  EXPECT_FAILS(over({PixelFormat::bayer_rggb, 2, 8}), bad_argument, "2x8");
  EXPECT_FAILS(over({PixelFormat::nv12, 4, 2, DType::f32}), bad_argument, "nv12", "f32");
  EXPECT_FAILS(over({PixelFormat::gray, 4, 2, DType::u16, 17}), bad_argument, "17");
  EXPECT_FAILS(over({PixelFormat::gray, 4, 2, DType::u16}, 9), bad_argument, "(9)");
}

TEST(Image, ReleasesAnAdoptedBufferAfterItsLastCopy) {
  std::uint8_t pixel = 0;
  int releases = 0;
  Image copy;
  {
    const Image adopted(MutableImageView::over({PixelFormat::gray, 1, 1}, &pixel, 1),
                        [&] { ++releases; });
    copy = adopted;
  }
  EXPECT_EQ(releases, 0);
  copy = Image();
  EXPECT_EQ(releases, 1);
}

TEST(Image, ALargeOneReusesOnlyMemoryThatIsFree) {
  const ImageSpec spec{PixelFormat::rgb, 640, 480};
  const Image kept(spec);
  const void* const freed = Image(spec).row(0);
  const Image larger({PixelFormat::rgba, 640, 480});
  const Image reused(spec);
  EXPECT_EQ(reused.row(0), freed);
  EXPECT_NE(larger.row(0), freed);
  EXPECT_NE(Image(spec).row(0), kept.row(0));
}

TEST(Image, CopiesEveryPlaneWithoutItsPadding) {
  const std::vector<std::uint8_t> bytes = {1, 2, 99, 99, 3, 4, 99, 99, 5, 6};
  const Image copy =
      Image::copy_of(ImageView::over({PixelFormat::nv12, 2, 2}, bytes.data(), bytes.size(), 4));
  EXPECT_THAT(std::vector(copy.row(0), copy.row(0) + 6), testing::ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(PixelFormat, NamesLeadBackToTheirFormats) {
  for (int i = 0; i <= static_cast<int>(PixelFormat::bayer_gbrg); ++i) {
    EXPECT_EQ(parse_pixel_format(name(static_cast<PixelFormat>(i))), static_cast<PixelFormat>(i));
  }
  EXPECT_EQ(parse_pixel_format("cmyk"), std::nullopt);
}

}  // namespace
}  // namespace foveal
