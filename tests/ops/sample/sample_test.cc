// Every SIMD target, band size and thread count against plain f64 references.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "foveal/ops.h"
#include "foveal/simd.h"
#include "ops/arguments.h"
#include "ops/sample/elements.h"
#include "support/guarded.h"
#include "support/support.h"

namespace foveal::ops {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

using Values = std::vector<double>;
using Point = std::array<double, 2>;

double read(const std::uint8_t* at, DType dtype) {
  return dtype == DType::u8 ? static_cast<float>(*at) : read_float(at, dtype);
}

/// Calls `use` with the address of each sample.
template <class Use>
void for_each_sample(const MutableImageView& image, const Use& use) {
  for (int y = 0; y < image.height; ++y) {
    for (std::size_t i = 0, end = row_bytes(image); i < end; i += size_of(image.dtype)) {
      use(image.row(y) + i);
    }
  }
}

Values values_of(const MutableImageView& image) {
  Values values;
  for_each_sample(image, [&](std::uint8_t* at) { values.push_back(read(at, image.dtype)); });
  return values;
}

/// Samples of every type are from 0 to 255.
Image noise(test::Random& random, const ImageSpec& spec) {
  Image image = random.image(spec);
  for_each_sample(image, [&](std::uint8_t* at) { write_float(*at, spec.dtype, at); });
  return image;
}

/// Half a step of the type at 255, and the error of f32 coordinates or 14-bit weights.
double tolerance(DType dtype) {
  return 0.05 + (dtype == DType::u8 ? 0.5 : 0) + (dtype == DType::f16 ? 1 / 16.0 : 0);
}

/// NaN stands for a value that is not defined.
void expect_near(const Values& actual, const Values& expected, double most) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (!std::isnan(expected[i]) && !(std::abs(actual[i] - expected[i]) <= most)) {
      FAIL() << "value " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
}

/// What `run` writes to `out`, which must be the same on every target and however work is divided.
Values on_every_target(test::Random& random, const Image& out,
                       const std::function<void(Work)>& run) {
  Values first;
  for (const std::string_view target : simd_targets()) {
    set_simd_target(target);
    for_each_sample(out, [&](std::uint8_t* at) { write_float(77, out.dtype, at); });
    run({random.between(1, 3), random.one_of({0, 1, 5, 33})});
    const Values values = values_of(out);
    first = first.empty() ? values : first;
    EXPECT_TRUE(values == first) << target;
  }
  return first;
}

double interpolate(const ImageView& in, Point point, int channel, const Sampling& sampling) {
  const auto pixel = [&](double x, double y) -> double {
    const int column = border_index(static_cast<int>(x), in.width, sampling.border.mode);
    const int row = border_index(static_cast<int>(y), in.height, sampling.border.mode);
    if (column < 0 || row < 0) {
      return sampling.border.value[channel];
    }
    return read(in.row(row) + (column * channel_count(in.format) + channel) * size_of(in.dtype),
                in.dtype);
  };
  const auto [x, y] = point;
  if (sampling.interpolation == Interpolation::nearest) {
    return pixel(std::nearbyint(x), std::nearbyint(y));
  }
  const double left = std::floor(x);
  const double top = std::floor(y);
  return std::lerp(std::lerp(pixel(left, top), pixel(left + 1, top), x - left),
                   std::lerp(pixel(left, top + 1), pixel(left + 1, top + 1), x - left), y - top);
}

/// Random images and settings for one call.
struct Case {
  explicit Case(unsigned seed) : random(seed) {
    const PixelFormat format =
        random.one_of({PixelFormat::gray, PixelFormat::rgb, PixelFormat::rgba});
    const DType dtype = random.one_of({DType::u8, DType::u8, DType::f16, DType::f32});
    in = noise(random, {format, random.side(), random.between(1, random.one_of({2, 40})), dtype});
    const int width = random.coin() ? random.side() : random.between(120, 150);
    out = random.image({format, width, random.between(1, random.one_of({3, 3, 3, 36})), dtype});
    sampling = {random.up_to(Interpolation::linear),
                {random.up_to(BorderMode::reflect101), {7, 200, 114, 255}}};
  }

  double real(double low, double high) {
    return std::lerp(low, high, random.between(0, 99991) / 99991.0);
  }

  Values run(const std::function<void(Work)>& op) { return on_every_target(random, out, op); }

  /// `rounds` says that the operator's points are only near those of `source`.
  void expect(const Values& actual, bool rounds,
              const std::function<Point(int, int)>& source) const {
    const bool nearest = sampling.interpolation == Interpolation::nearest;
    const auto is_tie = [](double value) {
      return std::abs(value - std::floor(value) - 0.5) < 1e-3;
    };
    Values expected;
    for (int i = 0; i < out.width * out.height; ++i) {
      const Point point = source(i % out.width, i / out.width);
      const bool either = nearest && rounds && std::ranges::any_of(point, is_tie);
      for (int c = 0; c < channel_count(in.format); ++c) {
        expected.push_back(either ? kNan : interpolate(in, point, c, sampling));
      }
    }
    expect_near(actual, expected, nearest ? 0 : tolerance(in.dtype));
  }

  Image map(const std::function<float()>& next) {
    Image image = random.image({PixelFormat::gray, out.width, out.height, DType::f32});
    for_each_sample(image, [&](std::uint8_t* at) { write_float(next(), DType::f32, at); });
    return image;
  }

  test::Random random;
  Image in;
  Image out;
  Sampling sampling;
};

/// An f32 or f16 gray image as a tensor whose last axis is its rows.
TensorView tensor_over(const Image& image, const Shape& shape) {
  TensorView tensor = TensorView::dense(image.planes[0].data, image.dtype, shape);
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    tensor.strides[axis] = tensor.strides[axis] / row_bytes(image) * image.planes[0].stride;
  }
  return tensor;
}

TEST(Sample, WarpsMatchTheReference) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    const double angle = c.real(-3.2, 3.2) * c.random.one_of({1.0, 0.02});
    const double scale = c.real(0.8, 3);
    const double cos = std::cos(angle) * scale;
    const double sin = std::sin(angle) * scale;
    const double dx = c.real(-9, 40);
    const double dy = c.real(-9, 9);
    const double g = seed % 2 * c.real(-1e-3, 1e-3);
    const double h = seed % 2 * c.real(-1e-3, 1e-3);
    // A similarity, and then a division by 1 + g·x + h·y of its result.
    const std::array matrix{
        cos, -sin, dx, sin, cos, dy, g * cos + h * sin, h * cos - g * sin, 1 + g * dx + h * dy};
    const Values actual = c.run([&](Work work) {
      seed % 2 == 0 ? warp_affine(c.in, c.out, {cos, -sin, dx, sin, cos, dy}, c.sampling, work)
                    : warp_perspective(c.in, c.out, matrix, c.sampling, work);
    });
    c.expect(actual, true, [&](int x, int y) {
      const double u = x / (1 - g * x - h * y) - dx;
      const double v = y / (1 - g * x - h * y) - dy;
      return Point{(cos * u + sin * v) / (scale * scale), (cos * v - sin * u) / (scale * scale)};
    });
  }
}

TEST(Sample, RemapMatchesTheReference) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    const int margin = c.random.one_of({0, 0, 8, 900});
    const auto eighths = [&](int side) {
      return c.random.between(-margin, 8 * (side - 1) + margin) / 8.F;
    };
    const Image x = c.map([&] { return eighths(c.in.width); });
    const Image y = c.map([&] { return eighths(c.in.height); });
    const Values xs = values_of(x);
    const Values ys = values_of(y);
    c.expect(c.run([&](Work work) { remap(c.in, c.out, x, y, c.sampling, work); }), false,
             [&](int column, int row) {
               return Point{xs[row * x.width + column], ys[row * x.width + column]};
             });
  }
}

TEST(Sample, WildPointsAreOutside) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    const auto wild = [&] {
      return c.random.one_of(
          {kNan, kInfinity, -kInfinity, 3e38F, -3e9F, 0x1p31F, 7e4F, -1e-30F, 0.F});
    };
    const Image x = c.map(wild);
    const Image y = c.map(wild);
    const Values actual = c.run([&](Work work) { remap(c.in, c.out, x, y, c.sampling, work); });
    if (c.sampling.border.mode != BorderMode::reflect101) {
      const auto tame = [](const Image& map, int column, int row) {
        const float value = read_float(map.row(row) + column * sizeof(float), DType::f32);
        return std::isnan(value) ? -999 : std::clamp(value, -999.F, 999.F);
      };
      c.expect(actual, false, [&](int i, int j) { return Point{tame(x, i, j), tame(y, i, j)}; });
    }
    // The horizon of this matrix is column 8.
    const Values across = c.run([&](Work work) {
      warp_perspective(c.in, c.out, {1, 0, 0, 0, 1, 0, 0.125, 0, 1}, c.sampling, work);
    });
    EXPECT_TRUE(
        std::ranges::all_of(across, [](double value) { return value >= 0 && value <= 255; }));
  }
}

TEST(Sample, TheIdentityKeepsEveryFloat) {
  test::Random random(0);
  for (const DType dtype : {DType::f16, DType::f32}) {
    const Image in = random.image({PixelFormat::gray, 99, 40, dtype});
    const Image out = random.image(in);
    for_each_sample(in, [&](std::uint8_t* at) {
      if (std::isnan(read(at, dtype))) {
        write_float(kInfinity, dtype, at);
      }
    });
    const Sampling sampling{.border = {BorderMode::constant, {kNan}}};
    const auto run = [&](Work work) { warp_affine(in, out, {1, 0, 0, 0, 1, 0}, sampling, work); };
    EXPECT_TRUE(on_every_target(random, out, run) == values_of(in)) << name(dtype);
  }
}

TEST(Sample, LeavesTheBytesBetweenRowsAlone) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    Case c(seed);
    const Image wide = noise(c.random, {c.in.format, c.out.width + 20, 2, c.in.dtype});
    MutableImageView left = wide;
    left.width -= 20;
    MutableImageView right = wide;
    right.width = 20;
    right.planes[0].data += row_bytes(left);
    const Values before = values_of(right);
    for (const std::string_view target : simd_targets()) {
      set_simd_target(target);
      warp_affine(c.in, left, {9, 0, 0, 0, 9, 0}, c.sampling);
      EXPECT_TRUE(values_of(right) == before) << target << ", seed " << seed;
    }
  }
}

TEST(Sample, ReachesRowsBeyond32BitOffsets) {
  constexpr std::ptrdiff_t kStride = 1 << 30;
  constexpr std::size_t kSize = 3 * kStride + 4096;
  void* const memory = mmap(nullptr, kSize, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  MutableImageView in{{PixelFormat::rgb, 40, 4}};
  in.planes[0] = {static_cast<std::uint8_t*>(memory), kStride};
  test::Random random(0);
  for_each_sample(in, [&](std::uint8_t* at) { *at = random.between(0, 255); });
  const Image out = random.image(in);
  const auto run = [&](Work work) { warp_affine(in, out, {1, 0, 0, 0, 1, 0}, {}, work); };
  EXPECT_TRUE(on_every_target(random, out, run) == values_of(in));
  munmap(memory, kSize);
}

TEST(Sample, CropsMatchTheReference) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Case c(seed);
    const auto corner = [&](int side) { return static_cast<float>(c.real(-3, side + 3)); };
    const Box box{corner(c.in.width), corner(c.in.height), corner(c.in.width), corner(c.in.height)};
    const Image other = c.random.image(c.in);
    const std::array boxes{
        Box{0, 0, static_cast<float>(other.width), static_cast<float>(other.height)}, box};
    const std::array<MutableImageView, 2> outs{other, c.out};
    c.expect(c.run([&](Work work) { crop_and_resize(c.in, boxes, outs, c.sampling, work); }), true,
             [&](int x, int y) {
               return Point{std::lerp(box.x1, box.x2, (x + 0.5) / c.out.width) - 0.5,
                            std::lerp(box.y1, box.y2, (y + 0.5) / c.out.height) - 0.5};
             });
    EXPECT_TRUE(values_of(other) == values_of(c.in));
  }
}

/// Two planes, one above the other, of `size` each.
Image two_planes(test::Random& random, Size size, DType dtype) {
  return noise(random, {PixelFormat::gray, size.width, 2 * size.height, dtype});
}

ImageView plane_of(const Image& planes, int index) {
  ImageView plane = planes;
  plane.height /= 2;
  plane.planes[0].data = planes.row(index * plane.height);
  return plane;
}

double grid_to_pixels(double value, int length, const GridSample& options) {
  const double span = options.align_corners ? length - 1 : length;
  double from_end = (value + 1) / 2 * span;
  if (options.padding == GridPadding::reflection && span > 0) {
    from_end = std::abs(std::remainder(from_end, 2 * span));
  }
  return options.align_corners ? from_end : from_end - 0.5;
}

TEST(Sample, GridSampleMatchesTheReference) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const DType dtype = random.one_of({DType::f16, DType::f32});
    const Size from{random.side(), random.between(1, 9)};
    const Size to{random.side(), random.between(1, 5)};
    const Image in = two_planes(random, from, dtype);
    const Image out = two_planes(random, to, dtype);
    const Image grid = random.image(
        {PixelFormat::gray, 2, to.width * to.height, random.one_of({DType::f16, DType::f32})});
    for_each_sample(grid, [&](std::uint8_t* at) {
      write_float(random.between(-200, 200) / 64.F, grid.dtype, at);
    });
    const GridSample options{random.up_to(Interpolation::linear),
                             random.up_to(GridPadding::reflection), random.coin()};
    const bool zeros = options.padding == GridPadding::zeros;
    const Sampling sampling{options.interpolation,
                            {zeros ? BorderMode::constant : BorderMode::replicate}};
    const Values points = values_of(grid);
    Values expected;
    for (int plane = 0; plane < 2; ++plane) {
      for (std::size_t i = 0; i < points.size(); i += 2) {
        const Point point{grid_to_pixels(points[i], from.width, options),
                          grid_to_pixels(points[i + 1], from.height, options)};
        expected.push_back(interpolate(plane_of(in, plane), point, 0, sampling));
      }
    }
    const auto run = [&](Work work) {
      grid_sample(tensor_over(in, {1, 2, from.height, from.width}),
                  tensor_over(grid, {1, to.height, to.width, 2}),
                  tensor_over(out, {1, 2, to.height, to.width}), options, work);
    };
    expect_near(on_every_target(random, out, run), expected, tolerance(dtype));
  }
}

/// The samples of bin `index` of `count` along one side of a box.
Values roi_samples(double from, double to, int index, int count, const RoiAlign& options) {
  const double length = (to - from) * options.spatial_scale;
  const double bin = (options.aligned ? length : std::max(length, 1.0)) / count;
  const double start = from * options.spatial_scale - (options.aligned ? 0.5 : 0);
  Values samples(options.sampling_ratio > 0 ? options.sampling_ratio
                                            : static_cast<int>(std::ceil(bin)));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    samples[i] = start + (index + (i + 0.5) / samples.size()) * bin;
  }
  return samples;
}

double roi_mean(const ImageView& plane, const Values& xs, const Values& ys) {
  double mean = 0;
  for (const double y : ys) {
    for (const double x : xs) {
      if (x >= -1 && x <= plane.width && y >= -1 && y <= plane.height) {
        mean += interpolate(plane, {x, y}, 0, {.border = {BorderMode::replicate}}) /
                (xs.size() * ys.size());
      }
    }
  }
  return mean;
}

std::vector<Box> random_boxes(test::Random& random, int count) {
  std::vector<Box> boxes(count);
  for (Box& box : boxes) {
    const auto x = static_cast<float>(random.between(-8, 16));
    const auto y = static_cast<float>(random.between(-8, 16));
    box = {x, y, x + random.between(1, 99) / 4.F, y + random.between(1, 99) / 4.F};
  }
  return boxes;
}

TEST(Detection, RoiAlignMatchesTheReference) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const DType dtype = random.one_of({DType::f16, DType::f32});
    const Size from{random.between(1, 20), random.between(1, 20)};
    const Image in = two_planes(random, from, dtype);
    const std::vector<Box> boxes = random_boxes(random, 3);
    const Image out = random.image({PixelFormat::gray, 4, 3 * 2 * 2, dtype});
    const RoiAlign options{random.one_of({0.25F, 1.F, 2.F}), random.one_of({0, 0, 1, 2}),
                           random.coin()};
    Values expected;
    for (int i = 0; i < out.width * out.height; ++i) {
      const Box& box = boxes[i / 16];
      expected.push_back(roi_mean(plane_of(in, i / 8 % 2),
                                  roi_samples(box.x1, box.x2, i % 4, 4, options),
                                  roi_samples(box.y1, box.y2, i / 4 % 2, 2, options)));
    }
    const auto run = [&](Work work) {
      roi_align(tensor_over(in, {2, from.height, from.width}), boxes,
                tensor_over(out, {3, 2, 2, 4}), options, work);
    };
    expect_near(on_every_target(random, out, run), expected, tolerance(dtype));
  }
}

TEST(Detection, RoiAlignOfAHugeBoxIsNearlyAllOutside) {
  test::Random random(0);
  const Image in = two_planes(random, {9, 9}, DType::f32);
  const Tensor out(DType::f32, {2, 2, 3, 3});
  const std::array boxes{Box{-1e12F, -1e12F, 1e12F, 1e12F}, Box{-3e38F, 3e38F, 3e38F, -3e38F}};
  roi_align(tensor_over(in, {2, 9, 9}), boxes, out, {.aligned = true});
  EXPECT_THAT(out.to_floats(), testing::Each(testing::FloatNear(0, 1e-9F)));
}

double overlap(const Box& a, const Box& b) {
  const auto area = [](const Box& box) {
    return std::fdim(box.x2, box.x1) * double{std::fdim(box.y2, box.y1)};
  };
  const double both = area(
      {std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)});
  return both / (area(a) + area(b) - both);
}

TEST(Detection, BoxIouMatchesTheReference) {
  test::Random random(0);
  for (int count = 1; count < 20; ++count) {
    const std::vector<Box> a = random_boxes(random, 3);
    const std::vector<Box> b = random_boxes(random, count);
    const Image out = random.image({PixelFormat::gray, 3 * count, 1, DType::f32});
    const std::span ious(reinterpret_cast<float*>(out.row(0)), out.width);
    Values expected(ious.size());
    for (int i = 0; i < out.width; ++i) {
      expected[i] = overlap(a[i / count], b[i % count]);
    }
    expect_near(on_every_target(random, out, [&](Work) { box_iou(a, b, ious); }), expected, 1e-7);
  }
}

TEST(Detection, NmsMatchesTheReference) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    test::Random random(seed);
    const std::vector<Box> boxes = random_boxes(random, random.side() - 1);
    std::vector<float> scores(boxes.size());
    std::vector<int> classes(random.coin() ? boxes.size() : 0);
    std::ranges::generate(scores, [&] { return random.between(0, 20); });
    std::ranges::generate(classes, [&] { return random.between(-1, 1); });
    const float iou = random.one_of({0.F, 0.25F, 0.5F, 1.F});
    const auto most = random.one_of<std::size_t>({0, 9, SIZE_MAX, SIZE_MAX});

    std::vector<int> order(boxes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int i) { return scores[i]; });
    std::vector<int> kept;
    for (const int i : order) {
      const auto covers = [&](int j) {
        return (classes.empty() || classes[i] == classes[j]) && overlap(boxes[i], boxes[j]) > iou;
      };
      if (kept.size() < most && std::ranges::none_of(kept, covers)) {
        kept.push_back(i);
      }
    }
    for (const std::string_view target : simd_targets()) {
      set_simd_target(target);
      EXPECT_EQ(nms(boxes, scores, iou, classes, most), kept) << target << ", seed " << seed;
    }
  }
}

TEST(Sample, RefusesBadImagesAndMatrices) {
  const Image in({PixelFormat::rgb, 8, 6});
  const Image out({PixelFormat::rgb, 5, 4});
  const Image gray({PixelFormat::gray, 5, 4});
  const Image map({PixelFormat::gray, 5, 4, DType::f32});
  const std::array<double, 6> identity{1, 0, 0, 0, 1, 0};
  EXPECT_FAILS(warp_affine(in, out, {0.1, 0.7, 5, 0.3, 2.1, 0}), bad_argument, "singular",
               "0.1, 0.7");
  EXPECT_FAILS(warp_affine(in, out, {1, 0, kNan, 0, 1, 0}), bad_argument, "not finite", "nan");
  EXPECT_FAILS(warp_perspective(in, out, {1, 2, 3, 4, 5, 6, 7, 8, 9}), bad_argument, "singular");
  EXPECT_FAILS(warp_affine(in, in, identity), bad_argument, "overlaps");
  EXPECT_FAILS(warp_affine(in, gray, identity), bad_argument, "5x4 rgb", "5x4 gray");
  EXPECT_FAILS(warp_affine(in, out, identity, {}, {1, -2}), bad_argument, "band_rows", "-2");
  EXPECT_FAILS(remap(in, out, map, gray), bad_argument, "5x4 gray f32, not 5x4 gray");
  EXPECT_FAILS(remap(Image(ImageSpec(map)), map, map, map), bad_argument, "overlaps");
  const std::array<MutableImageView, 1> outs{out};
  EXPECT_FAILS(crop_and_resize(in, {}, outs), bad_argument, "0 boxes", "1 outputs");
  EXPECT_FAILS(crop_and_resize(in, std::array{Box{0, 0, kInfinity, 1}}, outs), bad_argument,
               "box 0", "inf");
}

TEST(Detection, RefusesBadTensorsAndBoxes) {
  const Tensor batch(DType::f32, {1, 3, 4, 2});
  const Tensor grid(DType::f32, {1, 4, 2, 2});
  const Tensor features(DType::f32, {3, 4, 5});
  const std::array boxes{Box{0, 0, 1, 1}};
  std::array scores{kNan, 1.F};
  EXPECT_FAILS(grid_sample(features, grid, batch), bad_argument, "[N,C,H,W]", "[3,4,5]");
  EXPECT_FAILS(grid_sample(grid, Tensor(DType::f32, {1, 4, 2, 3}), batch), bad_argument,
               "[1,4,2,3]");
  EXPECT_FAILS(grid_sample(grid, grid, batch), bad_argument, "[1,4,4,2]", "[1,3,4,2]");
  EXPECT_FAILS(grid_sample(batch, grid, batch), bad_argument, "overlaps");
  EXPECT_FAILS(roi_align(Tensor(DType::u8, {3, 4, 5}), boxes, batch), bad_argument, "not u8");
  EXPECT_FAILS(roi_align(features, boxes, grid), bad_argument, "[1,3,h,w]", "[1,4,2,2]");
  EXPECT_FAILS(roi_align(features, boxes, batch, {.spatial_scale = 0}), bad_argument,
               "spatial_scale");
  EXPECT_FAILS(roi_align(features, boxes, batch, {.sampling_ratio = -1}), bad_argument, "-1");
  EXPECT_FAILS(box_iou(boxes, boxes, scores), bad_argument, "1x1", "holds 2");
  EXPECT_FAILS(nms(boxes, scores, 0.5F), bad_argument, "1 boxes", "2 scores");
  EXPECT_FAILS(nms(boxes, std::span(scores).first(1), 0.5F), bad_argument, "score 0", "NaN");
  EXPECT_FAILS(nms(boxes, std::span(scores).last(1), kNan), bad_argument, "iou", "NaN");
}

}  // namespace
}  // namespace foveal::ops
