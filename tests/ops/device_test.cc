// The device kernels, on the host and through OpenCL and CUDA, give the very bytes of the CPU's.

#include <cmath>
#include <cstring>

#include "foveal/ops.h"
#include "ops/device/host_queue.h"
#include "ops/sample/elements.h"
#include "support/recipes.h"
#include "support/support.h"

namespace foveal {
namespace {

constexpr Device kHost{Device::Kind::opencl, 99};

class Devices : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    ops::device::set_queue_maker([](Device device) {
      return device == kHost ? ops::device::open_host_queue(device) : nullptr;
    });
    try {
      ops::device::open_queue(GetParam());
    } catch (const Error& error) {
      const bool is_opencl = GetParam().kind == Device::Kind::opencl;
      if ((is_opencl && std::getenv("FOVEAL_REQUIRE_OPENCL") != nullptr) ||
          std::string_view(error.what()).find("cannot compile") != std::string_view::npos) {
        throw;
      }
      GTEST_SKIP() << error.what();
    }
  }

  static void expect_same_tensor(PreprocessOptions options, const ImageView& frame, int gap = 0) {
    const auto expected = test::tensor_bytes(options, frame, gap);
    options.device = GetParam();
    ASSERT_TRUE(test::tensor_bytes(options, frame, gap) == expected)
        << describe(frame) << " to " << options.size.width << "x" << options.size.height
        << ", resize mode " << static_cast<int>(options.resize);
  }

  using Operator = std::function<void(const MutableImageView& out, ops::Work)>;

  static void expect_same_image(test::Random& random, const ImageSpec& spec, const Operator& op) {
    const Image expected = random.image(spec);
    const Image found = random.image(spec);
    op(expected, {});
    op(found, {.device = GetParam()});
    for (std::size_t plane = 0; plane < plane_count(spec.format); ++plane) {
      for (int y = 0; y < row_count(spec, plane); ++y) {
        ASSERT_EQ(std::memcmp(expected.row(y, plane), found.row(y, plane), row_bytes(spec, plane)),
                  0)
            << "row " << y << " of plane " << plane << " of " << describe(spec);
      }
    }
  }

  /// Runs `check` with each seed up to `count`.
  static void for_seeds(unsigned count, const std::function<void(test::Random&)>& check) {
    for (unsigned seed = 0; seed < count && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      test::Random random(seed);
      check(random);
    }
  }

  test::Warnings warnings;
};

float any_float(test::Random& random, int low, int high) {
  return static_cast<float>(random.between(1000 * low, 1000 * high)) / 1000;
}

/// Floats are finite, since devices differ in the bits of a NaN that they compute.
Image any_image(test::Random& random, const ImageSpec& spec, int low = -20, int high = 300) {
  Image image = random.image(spec);
  const std::size_t size = size_of(spec.dtype);
  for (int y = 0; y < spec.height && (spec.dtype == DType::f32 || spec.dtype == DType::f16); ++y) {
    for (std::size_t i = 0; i < row_bytes(spec); i += size) {
      ops::write_float(any_float(random, low, high), spec.dtype, image.row(y) + i);
    }
  }
  return image;
}

Image plain_image(test::Random& random) {
  return any_image(random, {random.up_to(PixelFormat::hsv), random.side(), random.between(1, 24),
                            random.one_of({DType::u8, DType::u8, DType::f32, DType::f16})});
}

ops::Border any_border(test::Random& random) {
  return {random.up_to(ops::BorderMode::reflect101), {-3, 77.5F, 254.3F, 300}};
}

std::vector<float> any_weights(test::Random& random, int count, bool whole) {
  std::vector<float> weights(count);
  for (float& weight : weights) {
    weight = whole ? random.between(-2, 3) : any_float(random, -1, 1);
  }
  return weights;
}

TEST_P(Devices, PreprocessEveryCameraAndRecipeAsTheCpuDoes) {
  for_seeds(900, [](test::Random& random) {
    const Image frame = random.image(random_camera(random));
    expect_same_tensor(random_options(random, frame), frame, random.one_of({0, 5}));
  });
}

TEST_P(Devices, ResizeAtWholeRatiosAndOnSlivers) {
  test::Random random(1);
  for (const auto& [from, to] : test::special_resizes()) {
    for (int mode = 0; mode <= static_cast<int>(Resize::torch_bilinear); ++mode) {
      const Image frame = random.image({random.up_to(PixelFormat::gray), from.width, from.height});
      expect_same_tensor({.size = to, .resize = static_cast<Resize>(mode)}, frame);
    }
  }
}

TEST_P(Devices, RunStepsBeforeTheResize) {
  for_seeds(80, [](test::Random& random) {
    const Image frame = random.image(random_camera(random));
    PreprocessOptions options = random_options(random, frame);
    options.keep_depth = false;
    for (int i = random.between(1, 3); i > 0; --i) {
      using enum Step::Op;
      const int side = random.one_of({3, 5});
      options.steps.push_back(
          {.op =
               random.one_of({warp, gaussian_blur, box_blur, erode, dilate, open, close, gradient}),
           .size = {side, side},
           .matrix = {0.9, 0.1, -1, -0.2, 1.1, 2, random.one_of({0., 1e-3}), 0, 1}});
    }
    expect_same_tensor(options, frame);
  });
}

TEST_P(Devices, TakeABatchOfFramesThatDifferInSizeAndFormat) {
  for_seeds(60, [](test::Random& random) {
    PreprocessOptions options = random_options(random);
    options.size = {random.side(), random.between(1, 40)};
    options.fit = random.up_to(Fit::letterbox);
    options.stride = 0;
    Preprocessor cpu(options);
    options.device = GetParam();
    Preprocessor device(options);
    for (int batch = 0; batch < 2; ++batch) {
      std::vector<Image> images{
          random.image({PixelFormat::bgr, options.size.width, options.size.height})};
      for (int i = random.between(1, 5); i > 0; --i) {
        images.push_back(random.coin() ? random.image(random_camera(random)) : images.back());
      }
      const std::vector<ImageView> frames(images.begin(), images.end());
      Shape shape = cpu.shape({8, 8});
      shape[0] = std::ssize(frames);
      const Tensor found(options.dtype, shape);
      const std::vector<Geometry> geometries = device.run(frames, found);
      const std::size_t size = found.bytes().size() / frames.size();
      for (std::size_t i = 0; i < frames.size(); ++i) {
        EXPECT_EQ(geometries[i].placed, cpu.geometry(frames[i].size()).placed);
        EXPECT_TRUE(
            std::ranges::equal(found.bytes().subspan(i * size, size), cpu.run(frames[i]).bytes()))
            << describe(frames[i]);
      }
    }
  });
}

TEST_P(Devices, TakeABatchOfBoxes) {
  test::Random random(3);
  const std::array boxes{Box{3.5F, 7, 61, 33}, Box{-9, -9, 20, 200}, Box{79, 49, 79, 49}};
  for (const PixelFormat format : {PixelFormat::nv12, PixelFormat::i420, PixelFormat::bayer_gbrg}) {
    const Image frame = random.image({format, 80, 50});
    const Tensor expected(DType::f32, {3, 3, 16, 24});
    const Tensor found(DType::f32, {3, 3, 16, 24});
    Preprocessor({.size = {24, 16}}).run(frame, boxes, expected);
    Preprocessor({.size = {24, 16}, .device = GetParam()}).run(frame, boxes, found);
    EXPECT_TRUE(std::ranges::equal(found.bytes(), expected.bytes())) << name(format);
  }
}

TEST_P(Devices, ConvertBetweenAllFormats) {
  int converted = 0;
  for_seeds(700, [&](test::Random& random) {
    ImageSpec from = random_camera(random);
    if (random.coin()) {
      from = {random.up_to(PixelFormat::hsv), 2 * random.between(1, 40), 2 * random.between(1, 6),
              random.one_of({DType::u8, DType::u8, DType::f32, DType::f16})};
    }
    ImageSpec to = from;
    if (random.between(0, 9) > 0) {
      to.format = random.up_to(PixelFormat::i420);
      to.dtype = from.dtype == DType::u16 ? DType::u8 : from.dtype;
      to.matrix = random.up_to(YuvMatrix::bt709);
      to.range = random.up_to(YuvRange::full);
    }
    const Image in = any_image(random, from);
    try {
      ops::cvt_color(in, Image(to));
    } catch (const Error&) {
      return;
    }
    ++converted;
    SCOPED_TRACE(describe(from));
    expect_same_image(random, to, [&](auto& out, auto work) { ops::cvt_color(in, out, work); });
  });
  EXPECT_GT(converted, 400);
}

TEST_P(Devices, ResizeImagesOfEveryType) {
  for_seeds(300, [](test::Random& random) {
    const Image in = plain_image(random);
    const Resize mode = random.up_to(Resize::torch_bilinear);
    expect_same_image(random, {in.format, random.side(), random.between(1, 30), in.dtype},
                      [&](auto& out, auto work) { ops::resize(in, out, mode, work); });
  });
}

TEST_P(Devices, WarpAndRemap) {
  for_seeds(200, [](test::Random& random) {
    const Image in = plain_image(random);
    const ImageSpec to{in.format, random.between(1, 300), random.between(1, 12), in.dtype};
    const ops::Sampling how{random.up_to(ops::Interpolation::linear), any_border(random)};
    const double angle = any_float(random, -3, 3);
    const double c = 1.7 * std::cos(angle);
    const double s = 1.7 * std::sin(angle);
    const double x = any_float(random, 0, 99);
    expect_same_image(random, to, [&](auto& out, auto work) {
      ops::warp_affine(in, out, {c, s, x, -s, c, 3}, how, work);
    });
    expect_same_image(random, to, [&](auto& out, auto work) {
      ops::warp_perspective(in, out, {c, s, x, -s, c, 3, 0.01, -0.02, 1}, how, work);
    });
    const ImageSpec map{PixelFormat::gray, to.width, to.height, DType::f32};
    const Image map_x = any_image(random, map, -5, in.width + 5);
    const Image map_y = any_image(random, map, -5, in.height + 5);
    ops::write_float(random.one_of({NAN, INFINITY, -1e-10F, 1e30F, 0.5F}), DType::f32,
                     map_x.row(0));
    expect_same_image(random, to,
                      [&](auto& out, auto work) { ops::remap(in, out, map_x, map_y, how, work); });
  });
}

TEST_P(Devices, Blur) {
  for_seeds(200, [](test::Random& random) {
    const Image in = plain_image(random);
    const ops::Border border = any_border(random);
    const Size box{random.between(1, random.one_of({3, 9, 40, 140})), random.between(1, 19)};
    SCOPED_TRACE(testing::Message() << box.width << "x" << box.height);
    expect_same_image(random, in,
                      [&](auto& out, auto work) { ops::box_blur(in, out, box, border, work); });
    const int size = random.one_of({0, 1, 3, 5, 7, 15});
    const double sigma = size == 0 || random.coin() ? any_float(random, 1, 3) : 0;
    expect_same_image(random, in, [&](auto& out, auto work) {
      ops::gaussian_blur(in, out, size, sigma, border, work);
    });
  });
}

TEST_P(Devices, AddTheWidestBoxesInTheCpusOrder) {
  test::Random random(4);
  const Image in = any_image(random, {PixelFormat::gray, 37, 2, DType::f32});
  for (const int width : {500, 2047, 2048}) {
    expect_same_image(random, in,
                      [&](auto& out, auto work) { ops::box_blur(in, out, {width, 1}, {}, work); });
  }
}

TEST_P(Devices, Convolve) {
  for_seeds(200, [](test::Random& random) {
    const Image in = plain_image(random);
    const ops::Border border = any_border(random);
    ImageSpec to = in;
    to.dtype = random.one_of({in.dtype, DType::f32});
    const Size size{random.between(1, 6), random.between(1, 6)};
    const bool whole = random.coin();
    const std::vector across = any_weights(random, size.width, whole);
    const std::vector down = any_weights(random, size.height, whole);
    const std::vector all = any_weights(random, size.width * size.height, whole);
    expect_same_image(random, to, [&](auto& out, auto work) {
      ops::separable_filter(in, out, across, down, border, work);
    });
    expect_same_image(random, to, [&](auto& out, auto work) {
      ops::filter_2d(in, out, all, size, border, work);
    });
    to.dtype = in.dtype == DType::u8 && random.coin() ? DType::i16 : to.dtype;
    const std::array orders{random.between(1, 2), random.between(0, 2)};
    const int side = random.one_of({3, 5, 7});
    expect_same_image(random, to, [&](auto& out, auto work) {
      ops::sobel(in, out, orders[0], orders[1], side, border, work);
    });
  });
}

TEST_P(Devices, ErodeAndDilate) {
  for_seeds(300, [](test::Random& random) {
    const Image in = plain_image(random);
    const ops::Element element{{random.between(1, 9), random.between(1, 9)},
                               random.up_to(ops::ElementShape::ellipse),
                               random.coin() ? std::optional(any_border(random)) : std::nullopt};
    const auto op = random.one_of(
        {ops::erode, ops::dilate, ops::morph_open, ops::morph_close, ops::morph_gradient});
    expect_same_image(random, in, [&](auto& out, auto work) { op(in, out, element, work); });
  });
}

TEST_P(Devices, RefuseByNameWhatHasNoKernel) {
  const Image in({PixelFormat::gray, 4, 4});
  const Image out({PixelFormat::gray, 4, 4});
  const ops::Work work{.device = GetParam()};
  EXPECT_FAILS(ops::median_blur(in, out, 3, {}, work), bad_argument, "median_blur", "opencl");
  EXPECT_FAILS(ops::flip(in, out, Flip::both, work), bad_argument, "flip", "only on the CPU");
  EXPECT_FAILS(
      Preprocessor({.size = {4, 4}, .steps = {{Step::Op::threshold}}, .device = GetParam()}),
      bad_argument, "threshold", "only on the CPU");
  ImageView elsewhere = in;
  elsewhere.memory = Memory::cuda;
  EXPECT_FAILS(ops::resize(elsewhere, out, Resize::opencv_linear, work), bad_argument,
               "CUDA memory", "OpenCL");
}

// Drivers are not written for the sanitizers, and an emulator has none.
#if defined(__SANITIZE_ADDRESS__) || defined(FOVEAL_EMULATED)
constexpr std::array kTested{kHost};
#else
constexpr std::array kTested{kHost, Device{Device::Kind::opencl}, Device{Device::Kind::cuda}};
#endif

INSTANTIATE_TEST_SUITE_P(On, Devices, testing::ValuesIn(kTested), [](const auto& each) {
  if (each.param.kind == Device::Kind::cuda) {
    return "Cuda";
  }
  return each.param == kHost ? "TheHost" : "OpenCl";
});

TEST(DeviceOperators, GetANewQueueAfterAFailure) {
  /// The first one is lost.
  struct Flaky final : ops::device::Queue {
    [[nodiscard]] Device device() const override { return host->device(); }
    [[nodiscard]] std::string description() const override { return "flaky"; }
    [[nodiscard]] bool reaches(Memory /*memory*/) const override { return false; }
    std::unique_ptr<ops::device::Buffer> allocate(std::size_t size) override {
      return host->allocate(size);
    }
    void launch(const ops::device::Launch& /*launch*/) override {
      throw Error(ErrorCode::runtime_failed, "lost");
    }
    void finish() override {}

    std::unique_ptr<Queue> host = ops::device::open_host_queue();
  };
  ops::device::set_queue_maker([](Device device) -> std::unique_ptr<ops::device::Queue> {
    static int made = 0;
    return made++ == 0 ? std::make_unique<Flaky>() : ops::device::open_host_queue(device);
  });
  const Image in = test::Random(1).image({PixelFormat::gray, 1, 1});
  const Image out({PixelFormat::gray, 1, 1});
  const ops::Work work{.device = {Device::Kind::opencl, 98}};
  EXPECT_FAILS(ops::erode(in, out, {}, work), runtime_failed, "lost");
  ops::erode(in, out, {}, work);
  EXPECT_EQ(*out.row(0), *in.row(0));
}

TEST(DeviceNames, GoBothWays) {
  for (const char* text : {"cpu", "cuda", "opencl:2"}) {
    EXPECT_EQ(name(Device::parse(text)), text);
  }
  for (const char* text : {"", "gpu", "cpu:1", "cuda:", "cuda:-1", "opencl:1x"}) {
    EXPECT_FAILS(Device::parse(text), bad_argument, "cuda or opencl", text);
  }
}

}  // namespace
}  // namespace foveal
