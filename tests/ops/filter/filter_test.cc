// Each operator against its definition, on random images that lie against guard pages.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/half.h"
#include "foveal/ops.h"
#include "foveal/simd.h"
#include "support/allocations.h"
#include "support/guarded.h"
#include "support/support.h"

namespace foveal::ops {
namespace {

using test::Random;
using Values = std::vector<double>;
using Operator = std::function<void(const MutableImageView& out, Work)>;

/// The nearest value of a type.
double as_sample(double value, DType dtype) {
  switch (dtype) {
    case DType::u8: return std::nearbyint(std::clamp(value, 0.0, 255.0));
    case DType::i16: return std::nearbyint(std::clamp(value, -32768.0, 32767.0));
    case DType::f16: return half_to_float(float_to_half(static_cast<float>(value)));
    default: return static_cast<float>(value);
  }
}

Values values_of(const ImageView& image) {
  const int count = image.width * channel_count(image.format);
  Values values(count * image.height);
  double* to = values.data();
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* row = image.row(y);
    for (int i = 0; i < count; ++i, ++to) {
      if (image.dtype == DType::u8) {
        *to = row[i];
      } else if (image.dtype == DType::i16) {
        *to = reinterpret_cast<const std::int16_t*>(row)[i];
      } else if (image.dtype == DType::f16) {
        *to = half_to_float(reinterpret_cast<const std::uint16_t*>(row)[i]);
      } else {
        *to = reinterpret_cast<const float*>(row)[i];
      }
    }
  }
  return values;
}

/// A random image, kernel size and border. Floats are from -256 to 256.
struct Case {
  Case(int seed, Size kernel_size) : random(seed), kernel(kernel_size) {
    ImageSpec spec{random.one_of({PixelFormat::gray, PixelFormat::rgb, PixelFormat::rgba}),
                   random.side(), random.side(),
                   random.one_of({DType::u8, DType::u8, DType::f32, DType::f16})};
    // The definitions are slow, so large kernels get small images.
    const int most_pixels = 40000 / (kernel.width * kernel.height);
    int& shortened = random.coin() ? spec.width : spec.height;
    shortened = std::clamp(most_pixels * shortened / (spec.width * spec.height), 1, shortened);
    draw(spec);
  }

  Case(int seed, Size kernel_size, const ImageSpec& spec) : random(seed), kernel(kernel_size) {
    draw(spec);
  }

  void draw(const ImageSpec& spec) {
    in = random.image(spec);
    for (int y = 0; y < in.height && in.dtype != DType::u8; ++y) {
      for (int i = 0; i < in.width * channel_count(in.format); ++i) {
        const float value = static_cast<float>(random.between(-256000, 256000)) / 1000;
        if (in.dtype == DType::f32) {
          reinterpret_cast<float*>(in.row(y))[i] = value;
        } else {
          reinterpret_cast<std::uint16_t*>(in.row(y))[i] = float_to_half(value);
        }
      }
    }
    border = {random.up_to(BorderMode::reflect101), {7.3F, 200, -5, 255.7F}};
  }

  /// -1 where the border is constant.
  [[nodiscard]] int inside(int i, int length) const {
    if (border.mode == BorderMode::constant) {
      return i >= 0 && i < length ? i : -1;
    }
    while (border.mode == BorderMode::reflect101 && length > 1 && (i < 0 || i >= length)) {
      i = i < 0 ? -i : 2 * (length - 1) - i;
    }
    return std::clamp(i, 0, length - 1);
  }

  /// `reduce` of each sample's neighbours, row by row. It may reorder them.
  Values each_window(const Values& image, const std::function<double(Values&)>& reduce) const {
    const int channels = channel_count(in.format);
    Values result;
    Values window(kernel.width * kernel.height);
    for (int at = 0; at < std::ssize(image); ++at) {
      const int c = at % channels;
      const double beyond = as_sample(border.value[c], in.dtype);
      double* to = window.data();
      for (int j = 0; j < kernel.height; ++j) {
        const int y = inside(at / channels / in.width + j - kernel.height / 2, in.height);
        for (int i = 0; i < kernel.width; ++i) {
          const int x = inside(at / channels % in.width + i - kernel.width / 2, in.width);
          *to++ = x < 0 || y < 0 ? beyond : image[(y * in.width + x) * channels + c];
        }
      }
      result.push_back(reduce(window));
    }
    return result;
  }

  [[nodiscard]] Values weighted(const Values& weights) const {
    return each_window(values_of(in), [&](const Values& window) {
      return std::inner_product(window.begin(), window.end(), weights.begin(), 0.0);
    });
  }

  /// Each result is what a value within `slack` of the expected one rounds to, and it is the same
  /// on every target and for every division of the work. The bytes between rows stay as they were,
  /// and a repeat allocates nothing.
  void check(const Operator& run, const Values& expected, double slack, DType dtype) {
    SCOPED_TRACE(testing::Message() << describe(in) << ", kernel " << kernel.width << "x"
                                    << kernel.height << ", border " << int(border.mode));
    Values first;
    for (const std::string_view target : simd_targets()) {
      set_simd_target(target);
      const Work work = first.empty() ? Work() : Work{random.between(1, 3), random.between(0, 9)};
      const Image out = random.image({in.format, in.width, in.height, dtype});
      const auto padding = [&] {
        return std::vector(out.row(0) + row_bytes(out),
                           out.height > 1 ? out.row(1) : out.row(0) + row_bytes(out));
      };
      const std::vector<std::uint8_t> before = padding();
      run(out, work);
      ASSERT_EQ(padding(), before);
      const Values values = values_of(out);
      if (work.threads == 1) {
        const int so_far = test::allocations();
        run(out, work);
        ASSERT_EQ(test::allocations(), so_far);
      }
      first = first.empty() ? values : first;
      ASSERT_TRUE(values == first) << target << ", bands of " << work.band_rows;
    }
    for (std::size_t i = 0; i < first.size(); ++i) {
      ASSERT_TRUE(first[i] >= as_sample(expected[i] - slack, dtype) &&
                  first[i] <= as_sample(expected[i] + slack, dtype))
          << "sample " << i << " is " << first[i] << ", not " << expected[i];
    }
  }

  Random random;
  Size kernel;
  Image in;
  Border border;
};

constexpr int kSeeds = 60;

Size random_size(int seed, int most) {
  Random random(seed + 1000);
  const auto side = [&] { return random.between(1, random.one_of({4, 12, most})); };
  return {side(), side()};
}

/// The most that f32 can lose in this many roundings of sums no larger than 256 * gain.
double rounding(int steps, double gain = 1) { return steps * 256 * gain * 0x1p-24; }

double gain_of(const Values& weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0,
                         [](double sum, double weight) { return sum + std::abs(weight); });
}

template <class Weights>
Values outer_product(const Weights& across, const Weights& down) {
  Values product;
  for (const double y : down) {
    for (const double x : across) {
      product.push_back(x * y);
    }
  }
  return product;
}

std::vector<float> random_weights(Random& random, int count, bool whole) {
  std::vector<float> weights(count);
  for (float& weight : weights) {
    weight = static_cast<float>(whole ? random.between(-2, 3) : random.between(-50, 90) / 99.0);
  }
  return weights;
}

void check_box(Case c) {
  const int area = c.kernel.width * c.kernel.height;
  const bool in_16_bits = c.in.dtype == DType::u8 && area > 1 && area <= 256;
  const Values means = c.each_window(values_of(c.in), [&](const Values& window) {
    const double sum = std::accumulate(window.begin(), window.end(), 0.0);
    const int bias = area / 2 + ((area & (area - 1)) == 0 ? 1 : 0);
    return in_16_bits ? std::floor((sum + bias) / area) : sum / area;
  });
  c.check([&](auto& out, Work work) { box_blur(c.in, out, c.kernel, c.border, work); }, means,
          rounding(c.kernel.width + c.kernel.height + 2), c.in.dtype);
}

TEST(Filter, BoxBlur) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    check_box({seed, random_size(seed, 70)});
  }
}

TEST(Filter, WideBoxesOfBytes) {
  int seed = 0;
  for (const PixelFormat format : {PixelFormat::gray, PixelFormat::rgb, PixelFormat::rgba}) {
    for (const Size size : {Size{128, 3}, Size{129, 2}, Size{3, 130}}) {
      check_box({++seed, size, {format, 37, 5}});
    }
  }
}

TEST(Filter, BoxBlurDividesEverySumOfBytes) {
  for (const int area : {2, 7, 49, 128, 129, 255, 256}) {
    // The sums of this staircase rise by one from each window to the next.
    const Image in({PixelFormat::gray, 256 * area, 1});
    const Image out({PixelFormat::gray, 256 * area, 1});
    for (int x = 0; x < in.width; ++x) {
      in.row(0)[x] = x / area;
    }
    box_blur(in, out, {area, 1});
    const int bias = area / 2 + ((area & (area - 1)) == 0 ? 1 : 0);
    for (int sum = 0; sum <= 255 * area; ++sum) {
      ASSERT_EQ(out.row(0)[sum + area / 2], std::min((sum + bias) / area, 255))
          << sum << " / " << area;
    }
  }
}

TEST(Filter, GaussianBlur) {
  struct Known {
    double sigma;
    Values from_256;
  };
  const std::vector<Known> known{{0, {256}},
                                 {0, {64, 128, 64}},
                                 {0, {16, 64, 96, 64, 16}},
                                 {0, {8, 28, 56, 72, 56, 28, 8}},
                                 {0.1, {0, 256, 0}},
                                 {0.5, {0, 27, 202, 27, 0}},
                                 {0, {4, 13, 30, 51, 60, 51, 30, 13, 4}},
                                 {1.5, {9, 29, 55, 70, 55, 29, 9}}};
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Known& kernel = known[seed % known.size()];
    const int size = static_cast<int>(kernel.from_256.size());
    Case c(seed, {size, size});
    Values axis = kernel.from_256;
    for (int i = 0; i < size && c.in.dtype != DType::u8 && kernel.sigma > 0; ++i) {
      const int offset = i - size / 2;
      axis[i] = std::exp(-0.5 * std::pow(offset / kernel.sigma, 2));
    }
    Values expected = c.weighted(outer_product(axis, axis));
    const double total = gain_of(axis) * gain_of(axis);
    for (double& value : expected) {
      value = c.in.dtype == DType::u8 ? std::floor(value / total + 0.5) : value / total;
    }
    c.check(
        [&](auto& out, Work work) { gaussian_blur(c.in, out, size, kernel.sigma, c.border, work); },
        expected, rounding(2 * size + 2), c.in.dtype);
  }
}

void check_separable(Case c) {
  const bool whole = c.random.coin();
  const std::vector<float> across = random_weights(c.random, c.kernel.width, whole);
  const std::vector<float> down = random_weights(c.random, c.kernel.height, whole);
  const Values weights = outer_product(across, down);
  c.check([&](auto& out, Work work) { separable_filter(c.in, out, across, down, c.border, work); },
          c.weighted(weights), rounding(c.kernel.width + c.kernel.height, gain_of(weights)),
          c.random.one_of({c.in.dtype, c.in.dtype, DType::f32}));
}

TEST(Filter, Separable) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    check_separable({seed, random_size(seed, 20)});
  }
}

TEST(Filter, General) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Case c(seed, random_size(seed, 12));
    const int area = c.kernel.width * c.kernel.height;
    const std::vector<float> kernel = random_weights(c.random, area, c.random.coin());
    const Values weights(kernel.begin(), kernel.end());
    c.check([&](auto& out, Work work) { filter_2d(c.in, out, kernel, c.kernel, c.border, work); },
            c.weighted(weights), rounding(area, gain_of(weights)),
            c.random.one_of({c.in.dtype, c.in.dtype, DType::f32}));
  }
}

TEST(Filter, Sobel) {
  const std::vector<std::vector<Values>> by_order{
      {{1, 2, 1}, {-1, 0, 1}, {1, -2, 1}},
      {{1, 4, 6, 4, 1}, {-1, -2, 0, 2, 1}, {1, 0, -2, 0, 1}},
      {{1, 6, 15, 20, 15, 6, 1}, {-1, -4, -5, 0, 5, 4, 1}, {1, 2, -1, -4, -1, 2, 1}}};
  for (int seed = 0; seed < kSeeds; ++seed) {
    const int size = 3 + seed % 3 * 2;
    Case c(seed, {size, size});
    const int dx = c.random.between(0, 2);
    const int dy = c.random.between(dx == 0 ? 1 : 0, 2);
    const Values weights = outer_product(by_order[seed % 3][dx], by_order[seed % 3][dy]);
    const bool bytes = c.in.dtype == DType::u8;
    c.check([&](auto& out, Work work) { sobel(c.in, out, dx, dy, size, c.border, work); },
            c.weighted(weights), bytes ? 0 : rounding(2 * size, gain_of(weights)),
            c.random.one_of({c.in.dtype, bytes ? DType::i16 : c.in.dtype, DType::f32}));
  }
}

void check_median(Case c) {
  const Values medians = c.each_window(values_of(c.in), [](Values& window) {
    std::nth_element(window.data(), &window[window.size() / 2], window.data() + window.size());
    return window[window.size() / 2];
  });
  c.check([&](auto& out, Work work) { median_blur(c.in, out, c.kernel.width, c.border, work); },
          medians, 0, c.in.dtype);
}

TEST(Filter, Median) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    check_median({seed, seed % 2 == 0 ? Size{3, 3} : Size{5, 5}});
  }
}

/// A network that is right for zeros and ones is right for all values.
TEST(Filter, MedianOfEveryFiveSortedColumnsOfBits) {
  constexpr int kWindows = 6 * 6 * 6 * 6 * 6;
  const Image in({PixelFormat::gray, 5 * kWindows, 5});
  const Image out({PixelFormat::gray, 5 * kWindows, 5});
  std::vector<int> ones(kWindows);
  for (int window = 0; window < kWindows; ++window) {
    for (int i = 0, digits = window; i < 5; ++i, digits /= 6) {
      ones[window] += digits % 6;
      for (int y = 0; y < 5; ++y) {
        in.row(y)[5 * window + i] = y < digits % 6 ? 1 : 0;
      }
    }
  }
  median_blur(in, out, 5);
  for (int window = 0; window < kWindows; ++window) {
    ASSERT_EQ(out.row(2)[5 * window + 2], ones[window] > 12 ? 1 : 0) << window;
  }
}

bool holds(const Element& element, int at) {
  const int a = element.size.width / 2;
  const int b = element.size.height / 2;
  const int x = at % element.size.width - a;
  const int y = at / element.size.width - b;
  if (element.shape == ElementShape::ellipse) {
    return std::abs(x) <= (b == 0 ? 0 : std::nearbyint(a * std::sqrt(b * b - y * y) / b));
  }
  return element.shape == ElementShape::rectangle || x == 0 || y == 0;
}

void check_morphology(Case c, ElementShape shape) {
  Element element{c.kernel, shape, c.border};
  if (c.random.between(0, 3) == 0) {
    element.border.reset();
    c.border.mode = BorderMode::constant;
  }
  std::vector<int> members;
  for (int at = 0; at < c.kernel.width * c.kernel.height; ++at) {
    if (holds(element, at)) {
      members.push_back(at);
    }
  }
  const auto extreme = [&](const Values& image, float sign) {
    if (!element.border) {
      c.border.value.fill(-sign * INFINITY);
    }
    return c.each_window(image, [&](const Values& window) {
      double most = -INFINITY;
      for (const int at : members) {
        most = std::max(most, sign * window[at]);
      }
      return sign * most;
    });
  };
  const auto check = [&](decltype(&erode) run, const Values& expected) {
    c.check([&](auto& out, Work work) { run(c.in, out, element, work); }, expected, 0, c.in.dtype);
  };
  const Values least = extreme(values_of(c.in), -1);
  const Values most = extreme(values_of(c.in), 1);
  Values range(most.size());
  std::ranges::transform(most, least, range.begin(), std::minus());
  check(erode, least);
  check(dilate, most);
  check(morph_open, extreme(least, 1));
  check(morph_close, extreme(most, -1));
  check(morph_gradient, range);
}

TEST(Filter, Morphology) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    check_morphology({seed, random_size(seed, 45)}, static_cast<ElementShape>(seed % 3));
  }
}

TEST(Filter, TilesAndStripsLeaveNoSeams) {
  const ImageSpec wide{PixelFormat::rgba, 2100, 1, DType::f32};
  check_box({1, {4, 9}, wide});
  check_separable({2, {4, 9}, wide});
  check_median({3, {3, 3}, wide});
  check_median({3, {5, 5}, wide});
  check_morphology({4, {2, 9}, wide}, ElementShape::rectangle);
  const ImageSpec wide_bytes{PixelFormat::rgba, 1100, 1};
  check_box({6, {3, 40}, wide_bytes});
  check_separable({7, {2, 70}, wide_bytes});
  check_morphology({8, {2, 70}, wide_bytes}, ElementShape::rectangle);
  check_morphology({5, {3, 4}, {PixelFormat::gray, 4, 200}}, ElementShape::cross);
}

TEST(Filter, TheLargestKernels) {
  const ImageSpec tiny{PixelFormat::gray, 5, 3};
  for (const Size size : {Size{2048, 1}, Size{2047, 1}, Size{1, 2048}}) {
    check_box({1, size, tiny});
    check_morphology({2, size, tiny}, ElementShape::rectangle);
  }
}

TEST(Filter, NanSpoilsOnlyItsOwnWindows) {
  const Image in({PixelFormat::gray, 40, 40, DType::f32});
  const Image out({PixelFormat::gray, 40, 40, DType::f32});
  std::memset(in.row(0), 0, buffer_size(in));
  reinterpret_cast<float*>(in.row(15))[15] = NAN;
  const auto nans = [&] {
    return std::ranges::count_if(values_of(out), [](double value) { return std::isnan(value); });
  };
  for (const std::string_view target : simd_targets()) {
    set_simd_target(target);
    box_blur(in, out, {11, 11});
    EXPECT_EQ(nans(), 121);
    dilate(in, out, {{11, 11}});
    EXPECT_EQ(nans(), 121);
    erode(in, out, {{11, 11}});
    EXPECT_EQ(nans(), 0);
  }
}

TEST(Filter, Threshold) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    Case c(seed, {1, 1});
    const float level = c.random.one_of({-0.5F, 0.F, 99.7F, 128.F, 255.F, 300.F});
    const float high = c.random.one_of({255.F, 2.5F, 999.F});
    const auto kind = static_cast<Threshold>(seed % 5);
    const double cap = c.in.dtype == DType::u8 ? std::floor(level) : level;
    Values expected = values_of(c.in);
    for (double& v : expected) {
      v = v > level ? Values{high, 0, cap, v, 0}[seed % 5] : Values{0, high, v, 0, v}[seed % 5];
      v = as_sample(v, c.in.dtype);
    }
    c.check([&](auto& out, Work work) { threshold(c.in, out, level, high, kind, work); }, expected,
            0, c.in.dtype);
    threshold(c.in, c.in, level, high, kind);
    EXPECT_TRUE(values_of(c.in) == expected) << "in place, seed " << seed;
  }
}

TEST(Filter, OtsuLevelLeavesTheMostVariance) {
  Random random(0);
  for (int seed = 0; seed < 20; ++seed) {
    const Image in = random.image({PixelFormat::gray, random.side(), random.side()});
    Values counts(256);
    for (const double value : values_of(in)) {
      ++counts[static_cast<int>(value)];
    }
    Values variances;
    for (int level = 0; level < 256; ++level) {
      std::array<double, 2> n{};
      std::array<double, 2> sum{};
      for (int i = 0; i < 256; ++i) {
        n[i > level ? 1 : 0] += counts[i];
        sum[i > level ? 1 : 0] += i * counts[i];
      }
      variances.push_back(std::pow(sum[0] * n[1] - sum[1] * n[0], 2) / std::max(n[0] * n[1], 1.0));
    }
    EXPECT_DOUBLE_EQ(variances[otsu_level(in)], std::ranges::max(variances));
    EXPECT_EQ(otsu_level(in, {3, 2}), otsu_level(in));
  }
}

TEST(Filter, RefusesBadArguments) {
  const Image in({PixelFormat::rgb, 8, 8});
  const Image out({PixelFormat::rgb, 8, 8});
  const Image small({PixelFormat::rgb, 8, 7});
  const Image shorts({PixelFormat::rgb, 8, 8, DType::i16});
  const std::vector<float> three{1, 2, 1};
  const std::vector<float> spoilt{1, NAN, 1};
  EXPECT_FAILS(box_blur(in, out, {0, 3}), bad_argument, "box_blur", "0x3");
  EXPECT_FAILS(box_blur(in, small, {3, 3}), bad_argument, "8x7");
  EXPECT_FAILS(box_blur(in, in, {3, 3}), bad_argument, "overlaps");
  EXPECT_FAILS(box_blur(in, out, {3, 3}, {BorderMode::constant, {NAN}}), bad_argument, "nan");
  EXPECT_FAILS(box_blur(shorts, out, {3, 3}), bad_argument, "i16");
  EXPECT_FAILS(gaussian_blur(in, out, 4), bad_argument, "odd", "4");
  EXPECT_FAILS(gaussian_blur(in, out, -3), bad_argument, "-3");
  EXPECT_FAILS(gaussian_blur(in, out, 0, 0), bad_argument, "both are 0");
  EXPECT_FAILS(gaussian_blur(in, out, 3, -1), bad_argument, "sigma", "-1");
  EXPECT_FAILS(gaussian_blur(in, out, 3, INFINITY), bad_argument, "sigma", "inf");
  EXPECT_FAILS(gaussian_blur(in, out, 0, 1e30), bad_argument, "1e+30");
  EXPECT_FAILS(separable_filter(in, out, three, {}), bad_argument, "3x0");
  EXPECT_FAILS(separable_filter(in, out, three, spoilt), bad_argument, "nan");
  EXPECT_FAILS(separable_filter(in, shorts, three, three), bad_argument, "i16");
  EXPECT_FAILS(filter_2d(in, out, three, {2, 2}), bad_argument, "2x2", "3 weights");
  EXPECT_FAILS(filter_2d(in, out, three, {-1, -3}), bad_argument, "-1x-3");
  EXPECT_FAILS(filter_2d(in, in, three, {1, 3}), bad_argument, "overlaps");
  EXPECT_FAILS(sobel(in, out, 1, 0, 9), bad_argument, "not 9");
  EXPECT_FAILS(sobel(in, out, 0, 0), bad_argument, "dx is 0");
  EXPECT_FAILS(sobel(in, out, 1, 3), bad_argument, "dy is 3");
  EXPECT_FAILS(median_blur(in, out, 7), bad_argument, "not 7");
  EXPECT_FAILS(threshold(in, out, NAN), bad_argument, "level", "nan");
  EXPECT_FAILS(threshold(in, out, 1, INFINITY), bad_argument, "high", "inf");
  EXPECT_FAILS(otsu_level(in), bad_argument, "gray", "rgb");
  EXPECT_FAILS(erode(in, out, {{3, 2049}}), bad_argument, "erode", "3x2049");
  EXPECT_FAILS(morph_open(in, in), bad_argument, "morph_open", "overlaps");

  MutableImageView upper = in;
  upper.height = 7;
  MutableImageView lower = upper;
  lower.planes[0].data = in.row(1);
  EXPECT_FAILS(threshold(upper, lower, 1), bad_argument, "overlaps");
}

}  // namespace
}  // namespace foveal::ops
