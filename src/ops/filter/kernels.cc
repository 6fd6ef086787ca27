// The linear filters: each makes its weights, and chooses the narrowest arithmetic that holds them.

#include <bit>
#include <climits>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "ops/arguments.h"
#include "ops/filter/convolve.h"

namespace foveal::ops {
namespace {

/// The sum of the weights' magnitudes, or infinity unless all are whole.
double whole_gain(std::span<const float> weights) {
  double gain = 0;
  for (const float weight : weights) {
    gain += weight == std::trunc(weight) ? std::abs(weight) : INFINITY;
  }
  return std::max(gain, 1.0);
}

/// `out` is like `in`, or is of the type `wider`.
void apply(std::string_view op, const Neighbourhoods& source, Weights weights,
           const MutableImageView& out, DType wider, Work work) {
  const ImageView& in = source.image;
  require_plain(op, in);
  require_output(op, out, in.format, in.size(), out.dtype == wider ? wider : in.dtype);
  require_apart(op, in, out);
  require_valid(op, source);
  for (const std::span<const float> kernel : {weights.across, weights.down}) {
    for (const float weight : kernel) {
      require(std::isfinite(weight), "the kernel of {} cannot hold {}", op, weight);
    }
  }
  if (in.dtype == DType::u8 && out.dtype != DType::f32 &&
      255 * whole_gain(weights.across) * whole_gain(weights.down) <= INT16_MAX) {
    weights.arithmetic = Arithmetic::narrow;
  }
  convolve(source, weights, out, work);
}

/// Sums to 1. With no sigma, sizes up to 9 have OpenCV's fixed weights.
void fill_gaussian(std::span<double> weights, double sigma) {
  constexpr std::array<std::array<int, 5>, 5> kFrom256{
      {{256}, {128, 64}, {96, 64, 16}, {72, 56, 28, 8}, {60, 51, 30, 13, 4}}};
  const int size = static_cast<int>(weights.size());
  const int radius = size / 2;
  const bool tabled = sigma == 0 && radius < std::ssize(kFrom256);
  const double spread = sigma > 0 ? sigma : 0.15 * size + 0.35;
  for (int i = 0; i < size; ++i) {
    const double z = (i - radius) / spread;
    weights[i] = tabled ? kFrom256[radius][std::abs(i - radius)] : std::exp(-0.5 * z * z);
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) {
    weight /= total;
  }
}

/// OpenCV's 8.8 weights: from the ends inwards, each passes its rounding error on, and the middle
/// takes what is left of 256.
Weights to_fixed_point(std::span<const double> exact, std::span<float> whole) {
  const std::size_t radius = exact.size() / 2;
  double error = 0;
  int middle = 256;
  unsigned all_bits = 0;
  for (std::size_t i = 0; i < radius; ++i) {
    const double wanted = 256 * exact[i] + error;
    const int weight = static_cast<int>(std::lrint(wanted));
    error = wanted - weight;
    whole[i] = whole[2 * radius - i] = static_cast<float>(weight);
    middle -= 2 * weight;
    all_bits |= weight;
  }
  whole[radius] = static_cast<float>(middle);
  // Weights such as 1 4 6 4 1 need only four bits, so both axes fit in 16.
  const int bits = 8 - std::countr_zero(all_bits | middle);
  if (bits > 4) {
    return {whole, whole, Arithmetic::fixed_point};
  }
  for (float& weight : whole) {
    weight = std::ldexp(weight, bits - 8);
  }
  return {whole, whole, Arithmetic::narrow, 2 * bits};
}

/// The coefficients of (z - 1)^order * (z + 1)^(size - 1 - order).
std::array<float, 7> sobel_weights(int order, int size) {
  std::array<float, 7> weights{1};
  for (int degree = 1; degree < size; ++degree) {
    const float sign = degree <= order ? -1 : 1;
    for (int i = degree; i >= 0; --i) {
      weights[i] = sign * weights[i] + (i > 0 ? weights[i - 1] : 0);
    }
  }
  return weights;
}

int length_of(std::span<const float> kernel) {
  return static_cast<int>(std::min<std::size_t>(kernel.size(), INT_MAX));
}

}  // namespace

void gaussian_blur(const ImageView& in, const MutableImageView& out, int size, double sigma,
                   const Border& border, Work work) {
  require_alike("gaussian_blur", in, out);
  require(std::isfinite(sigma) && sigma >= 0, "the sigma of gaussian_blur cannot be {}", sigma);
  require(size != 0 || sigma > 0, "gaussian_blur needs a size or a sigma, but both are 0");
  if (size == 0) {
    const double reach = (in.dtype == DType::u8 ? 3 : 4) * sigma * 2 + 1;
    require(reach < kMaxKernelSide - 1, "a sigma of {} needs a gaussian_blur of a size over {}",
            sigma, kMaxKernelSide - 1);
    size = static_cast<int>(std::lrint(reach)) | 1;
  }
  require(size % 2 == 1, "gaussian_blur takes a size that is odd and positive, not {}", size);
  const Neighbourhoods source{in, {size, size}, border};
  require_valid("gaussian_blur", source);

  Arena arena;
  const std::span<double> exact = arena.take<double>(size);
  const std::span<float> weights = arena.take<float>(size);
  fill_gaussian(exact, sigma);
  std::ranges::copy(exact, weights.begin());
  convolve(source,
           in.dtype == DType::u8 ? to_fixed_point(exact, weights) : Weights{weights, weights}, out,
           work);
}

void separable_filter(const ImageView& in, const MutableImageView& out,
                      std::span<const float> kernel_x, std::span<const float> kernel_y,
                      const Border& border, Work work) {
  apply("separable_filter", {in, {length_of(kernel_x), length_of(kernel_y)}, border},
        {kernel_x, kernel_y}, out, DType::f32, work);
}

void filter_2d(const ImageView& in, const MutableImageView& out, std::span<const float> kernel,
               Size size, const Border& border, Work work) {
  require(std::ssize(kernel) == std::int64_t{size.width} * size.height,
          "the kernel of filter_2d is {}x{}, but has {} weights", size.width, size.height,
          kernel.size());
  apply("filter_2d", {in, size, border}, {kernel}, out, DType::f32, work);
}

void sobel(const ImageView& in, const MutableImageView& out, int dx, int dy, int size,
           const Border& border, Work work) {
  require(size == 3 || size == 5 || size == 7, "sobel takes a size of 3, 5 or 7, not {}", size);
  require(std::min(dx, dy) >= 0 && std::max(dx, dy) > 0 && std::max(dx, dy) < size,
          "sobel of size {} takes orders from 0 to {}, not both 0, but dx is {} and dy is {}", size,
          size - 1, dx, dy);
  const std::array<float, 7> across = sobel_weights(dx, size);
  const std::array<float, 7> down = sobel_weights(dy, size);
  const bool to_i16 = in.dtype == DType::u8 && out.dtype == DType::i16;
  apply("sobel", {in, {size, size}, border},
        {std::span(across).first(size), std::span(down).first(size)}, out,
        to_i16 ? DType::i16 : DType::f32, work);
}

}  // namespace foveal::ops
