// The colour and geometry operators on every target, between guard pages. test_pixels.py ties them
// to OpenCV.

#include <cstring>

#include "foveal/ops.h"
#include "foveal/simd.h"
#include "ops/reference_color.h"
#include "support/guarded.h"
#include "support/support.h"

namespace foveal::ops {
namespace {

/// Calls `check(random, work)` with many seeds, on each target.
template <class Check>
void on_every_target(const Check& check) {
  for (const std::string_view target : simd_targets()) {
    set_simd_target(target);
    for (unsigned seed = 0; seed < 120 && !testing::Test::HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << target << ", seed " << seed);
      test::Random random(seed);
      check(random, Work{random.one_of({1, 3}), random.one_of({0, 1, 7})});
    }
  }
  set_simd_target(simd_targets().front());
}

/// Whether `holds(x, y, pixel)` for every pixel.
template <class Holds>
bool everywhere(const ImageView& image, const Holds& holds) {
  const std::size_t size = row_bytes(image) / image.width;
  for (int i = 0; i < image.width * image.height; ++i) {
    if (!holds(i % image.width, i / image.width,
               image.row(i / image.width) + i % image.width * size)) {
      return false;
    }
  }
  return true;
}

ImageSpec random_plain(test::Random& random) {
  return {random.one_of({PixelFormat::gray, PixelFormat::rgb, PixelFormat::rgba}), random.side(),
          random.side(), random.one_of({DType::u8, DType::f16, DType::f32})};
}

TEST(CvtColor, GivesTheReferencesPixels) {
  on_every_target([](test::Random& random, Work work) {
    const PixelFormat from = random.up_to(PixelFormat::bayer_gbrg);
    const Size size{2 * random.side() + 2, 2 * random.between(2, 9)};
    const Image in =
        random.image({from == PixelFormat::hsv ? PixelFormat::bgr : from, size.width, size.height});
    const Image out = random.image({random.up_to(PixelFormat::bgra), size.width, size.height});
    cvt_color(in, out, work);
    EXPECT_TRUE(everywhere(out, [&](int x, int y, const std::uint8_t* pixel) {
      const std::uint8_t alpha = channel_count(in.format) == 4 ? in.row(y)[4 * x + 3] : 255;
      return rgb_at(in, x, y, false) == rgb_at(out, x, y, false) &&
             (channel_count(out.format) == 3 || pixel[3] == alpha);
    }));
  });
}

TEST(CvtColor, ComesBackFromHsvAndNv12) {
  on_every_target([](test::Random& random, Work work) {
    const Size size{2 * random.side(), 2};
    const Image in = random.image({PixelFormat::bgr, size.width, size.height});
    const Image between = random.image(
        {random.one_of({PixelFormat::hsv, PixelFormat::nv12, PixelFormat::i420}), size.width,
         size.height, DType::u8, 16, random.up_to(YuvMatrix::bt709), random.up_to(YuvRange::full)});
    const Image back = random.image({PixelFormat::rgb, size.width, size.height});
    cvt_color(in, between, work);
    cvt_color(between, back, work);
    // A hue has 180 steps, so half of one moves a sample by up to 255 / 60.
    const int tolerance = between.format == PixelFormat::hsv ? 6 : 2;
    for (int x = 0; x < size.width; x += 2) {
      for (int i = 0; i < 3; ++i) {
        ASSERT_NEAR(back.row(0)[3 * x + i], in.row(0)[3 * x + 2 - i], tolerance);
      }
    }
  });
}

TEST(Reshape, TurnsFlipsAndPadsWholePixels) {
  on_every_target([](test::Random& random, Work work) {
    const Image in = random.image(random_plain(random));
    const std::size_t size = row_bytes(in) / in.width;
    const auto is = [&](const std::uint8_t* pixel, int x, int y) {
      return std::memcmp(pixel, in.row(y) + x * size, size) == 0;
    };
    const Image turned = random.image({in.format, in.height, in.width, in.dtype});
    rotate(in, turned, 90, work);
    EXPECT_TRUE(everywhere(
        turned, [&](int x, int y, auto* pixel) { return is(pixel, y, in.height - 1 - x); }));

    rotate(in, turned, 270, work);
    EXPECT_TRUE(everywhere(
        turned, [&](int x, int y, auto* pixel) { return is(pixel, in.width - 1 - y, x); }));

    const Image flipped = random.image(in);
    flip(in, flipped, Flip::horizontal, work);
    EXPECT_TRUE(everywhere(
        flipped, [&](int x, int y, auto* pixel) { return is(pixel, in.width - 1 - x, y); }));

    const Image padded = random.image({in.format, in.width + 9, in.height + 4, in.dtype});
    pad(in, padded, 5, 3, {BorderMode::replicate}, work);
    EXPECT_TRUE(everywhere(padded, [&](int x, int y, auto* pixel) {
      return is(pixel, std::clamp(x - 5, 0, in.width - 1), std::clamp(y - 3, 0, in.height - 1));
    }));
  });
}

TEST(Reshape, BytesSurviveFloatsAndPlanes) {
  on_every_target([](test::Random& random, Work work) {
    const ImageSpec spec = random_plain(random);
    const Image in = random.image({spec.format, spec.width, spec.height});
    const Image wide = random.image(spec);
    const Image unpacked = random.image(spec);
    const Image back = random.image(in);
    const Tensor planes(spec.dtype, {channel_count(spec.format), spec.height, spec.width});
    convert_type(in, wide, -1, 255, work);
    to_planar(wide, planes, work);
    from_planar(planes, unpacked, work);
    convert_type(unpacked, back, -1, 255, work);
    EXPECT_EQ(planes.to_floats().back(), 255 - in.row(in.height - 1)[row_bytes(in) - 1]);
    for (int y = 0; y < in.height; ++y) {
      ASSERT_EQ(std::memcmp(in.row(y), back.row(y), row_bytes(in)), 0);
    }
  });
}

TEST(Crop, IsAViewOfEveryPlane) {
  const Image frame({PixelFormat::i420, 8, 6});
  const MutableImageView part = crop(frame, {2, 4, 4, 2});
  EXPECT_EQ(part.size(), (Size{4, 2}));
  EXPECT_EQ(part.row(0), frame.row(4) + 2);
  EXPECT_EQ(part.row(0, 2), frame.row(2, 2) + 1);
  EXPECT_FAILS(crop(frame, {1, 0, 2, 2}), bad_argument, "odd (1, 0)");
  EXPECT_FAILS(crop(frame, {6, 0, 4, 2}), bad_argument, "4x2 at (6, 0)");
}

TEST(Operators, NameWhatIsWrong) {
  const Image image({PixelFormat::rgb, 8, 6});
  EXPECT_FAILS(flip(image, image, Flip::both), bad_argument, "flip", "overlaps");
  EXPECT_FAILS(flip(crop(image, {0, 0, 4, 4}), crop(image, {3, 2, 4, 4}), Flip::both), bad_argument,
               "overlaps");
  EXPECT_NO_THROW(flip(crop(image, {0, 0, 4, 4}), crop(image, {4, 2, 4, 4}), Flip::both));
  EXPECT_FAILS(rotate(image, Image::copy_of(image), 90), bad_argument, "6x8 rgb", "8x6 rgb");
  EXPECT_FAILS(rotate(image, Image::copy_of(image), 45), bad_argument, "45");
  EXPECT_FAILS(pad(image, Image::copy_of(image), 1, 0), bad_argument, "(1, 0)");
  EXPECT_FAILS(cvt_color(image, Image({PixelFormat::yuyv, 8, 6})), bad_argument, "rgb", "yuyv");
  EXPECT_FAILS(resize(Image({PixelFormat::nv12, 8, 6}), image), bad_argument, "nv12", "cvt_color");
  EXPECT_FAILS(to_planar(image, Tensor(DType::u8, {6, 8, 3})), bad_argument, "[3,6,8]", "[6,8,3]");
}

}  // namespace
}  // namespace foveal::ops
