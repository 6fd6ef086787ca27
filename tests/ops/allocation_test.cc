// A program of its own, because it replaces the global allocator.

#include <latch>

#include "core/cpus.h"
#include "core/parallel.h"
#include "foveal/ops.h"
#include "ops/cpu/fused.h"
#include "support/allocations.h"
#include "support/guarded.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(Preprocess, AllocatesNothingAfterItsFirstFrame) {
  const Image frame = test::Random(0).image({PixelFormat::bgr, 1300, 700});
  for (int mode = 0; mode <= static_cast<int>(Resize::torch_bilinear); ++mode) {
    Preprocessor preprocessor({.size = {600, 600}, .resize = static_cast<Resize>(mode)}, 2);
    const int at_start = test::allocations();
    const Tensor tensor = preprocessor.run(frame);
    const int when_planned = test::allocations();
    preprocessor.run(frame, tensor);
    EXPECT_EQ(test::allocations(), when_planned);
    EXPECT_GT(when_planned, at_start);
  }
}

TEST(Preprocess, AllocatesNothingForANewBox) {
  test::Random random(0);
  for (const PixelFormat format : {PixelFormat::bgr, PixelFormat::nv12, PixelFormat::bayer_rggb}) {
    const Image frame = random.image({format, 640, 480});
    for (int mode = 0; mode <= static_cast<int>(Resize::torch_bilinear); ++mode) {
      const PreprocessOptions options{
          .size = {64, 48}, .resize = static_cast<Resize>(mode), .rotate = mode % 2 * 90};
      ops::BoxKernel kernel(options, 1);
      const Tensor tensor(DType::f32, {1, 3, 48, 64});
      kernel.run({frame, {1, 1, 630, 470}}, tensor);
      kernel.run({frame, {2, 2, 630, 470}}, tensor);
      for (int i = 1; i < 9; ++i) {
        PreprocessOptions planned = options;
        planned.region = {7 * i, 5 * i, 53 * i, 400 - 45 * i};
        const int before = test::allocations();
        kernel.run({frame, planned.region}, tensor);
        EXPECT_EQ(test::allocations(), before);
        EXPECT_TRUE(std::ranges::equal(tensor.bytes(), Preprocessor(planned).run(frame).bytes()));
      }
    }
  }
}

TEST(Pool, AHelperThatStartsLateAllocatesNothing) {
  constexpr int kThreads = 16;
  // On one CPU, the caller ends an empty job before most of its new helpers have run.
  const Pinning pinning({allowed_cpus().front()});
  parallel_for(kThreads, [](int /*thread*/) {});
  const int before = test::allocations();
  std::latch all_started(kThreads);
  parallel_for(kThreads, [&](int /*thread*/) { all_started.arrive_and_wait(); });
  EXPECT_EQ(test::allocations(), before);
}

TEST(Operators, AllocateNothingWhenCalledAgain) {
  test::Random random(0);
  const Image nv12 = random.image({PixelFormat::nv12, 64, 64});
  const Image a = random.image({PixelFormat::rgb, 64, 64});
  const Image b = random.image({PixelFormat::rgb, 64, 64});
  const Image small = random.image({PixelFormat::rgb, 20, 30});
  const auto run_all = [&] {
    ops::cvt_color(nv12, a);
    ops::resize(a, small, Resize::pillow_bicubic);
    ops::pad(small, b, 3, 3);
    ops::rotate(a, b, 90);
    ops::warp_affine(a, b, {1, 0.1, 2, 0, 1, 0});
    ops::gaussian_blur(a, b, 7, 1.5);
    ops::median_blur(a, b, 5);
    ops::morph_open(a, b, {{9, 9}});
  };
  run_all();
  const int before = test::allocations();
  run_all();
  EXPECT_EQ(test::allocations(), before);
}

}  // namespace
}  // namespace foveal
