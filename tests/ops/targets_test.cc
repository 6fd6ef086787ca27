// Every SIMD target against the reference. tests/ops/test_peers.py ties both to Pillow and OpenCV.

#include "foveal/preprocess.h"
#include "foveal/simd.h"
#include "support/recipes.h"
#include "support/support.h"

namespace foveal {
namespace {

std::vector<std::uint8_t> preprocess(std::string_view target, const PreprocessOptions& options,
                                     const ImageView& frame, int gap, int threads = 1) {
  set_simd_target(target);
  std::vector<std::uint8_t> bytes = test::tensor_bytes(options, frame, gap, threads);
  set_simd_target(simd_targets().front());
  return bytes;
}

void expect_all_targets_agree(const PreprocessOptions& options, const ImageView& frame, int gap = 0,
                              int threads = 1) {
  const auto expected = preprocess("reference", options, frame, gap);
  std::vector targets = simd_targets();
  targets.pop_back();
  ASSERT_FALSE(targets.empty());
  for (const std::string_view target : targets) {
    ASSERT_TRUE(preprocess(target, options, frame, gap, threads) == expected)
        << target << ", " << describe(frame) << " to " << options.size.width << "x"
        << options.size.height << ", resize mode " << static_cast<int>(options.resize);
  }
}

TEST(Targets, EqualTheReferenceOnRandomRecipes) {
  for (unsigned seed = 0; seed < 800 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const Image frame =
        random.image({random.up_to(PixelFormat::gray), random.side(), random.side()});
    expect_all_targets_agree(random_options(random), frame, random.one_of({0, 5}));
  }
}

TEST(Targets, EqualTheReferenceOnCameraFramesInEveryOrientation) {
  for (unsigned seed = 0; seed < 1200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const Image frame = random.image(random_camera(random));
    const PreprocessOptions options = random_options(random, frame);
    expect_all_targets_agree(options, frame, random.one_of({0, 5}));
  }
}

TEST(Targets, EqualTheReferenceAtWholeRatiosAndOnSlivers) {
  test::Random random(1);
  for (const auto& [from, to] : test::special_resizes()) {
    for (int mode = 0; mode <= static_cast<int>(Resize::torch_bilinear); ++mode) {
      const Image frame = random.image({random.up_to(PixelFormat::gray), from.width, from.height});
      expect_all_targets_agree({.size = to, .resize = static_cast<Resize>(mode)}, frame);
    }
  }
}

TEST(Targets, GiveTheSameOnSeveralThreads) {
  test::Random random(2);
  const Image frame = random.image({PixelFormat::gray, 1201, 901});
  for (const Resize mode : {Resize::opencv_linear, Resize::opencv_area, Resize::pillow_bilinear}) {
    expect_all_targets_agree({.size = {700, 700},
                              .fit = Fit::letterbox,
                              .resize = mode,
                              .channels = Channels::gray,
                              .pad = {114}},
                             frame, 0, 3);
  }
}

TEST(Targets, AnUnknownOneIsRefusedWithTheChoices) {
  EXPECT_FAILS(set_simd_target("mmx"), bad_argument, "mmx", "reference");
  EXPECT_EQ(simd_target(), simd_targets().front());
}

}  // namespace
}  // namespace foveal
