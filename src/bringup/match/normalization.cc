#include "bringup/match/normalization.h"

#include <cfloat>
#include <climits>
#include <cmath>

#include "core/half.h"
#include "ops/normalize.h"
#include "ops/plan.h"

namespace foveal::match {
namespace {

using Triple = std::array<float, 3>;

struct Familiar {
  float divisor;
  Triple mean;
  Triple std;
};

constexpr Triple each(float value) { return {value, value, value}; }

/// The commonest first. Each is also tried with its channels reversed.
constexpr std::array kFamiliar = std::to_array<Familiar>({
    {255, each(0), each(1)},
    {1, each(0), each(1)},
    {255, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}},  // ImageNet
    {255, each(0.5), each(0.5)},
    {127.5, each(1), each(1)},
    {1, each(127.5), each(127.5)},
    {255, {0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711}},  // CLIP
    {1, {123.675, 116.28, 103.53}, {58.395, 57.12, 57.375}},  // ImageNet, in pixel values
    {1, {123.675, 116.28, 103.53}, each(1)},
    {1, {123.68, 116.779, 103.939}, each(1)},  // Caffe
    {1, {123, 117, 104}, each(1)},
    {1, each(127.5), each(128)},
    {1, each(127), each(128)},
    {1, each(128), each(128)},
    {255, each(0.1307), each(0.3081)},  // MNIST
});

/// A float never needs more.
constexpr int kMostDigits = 9;

double element_of(const PreprocessOptions& options, std::size_t channel, int pixel) {
  const float value = ops::normalize(options, channel, static_cast<float>(pixel));
  const std::uint32_t bits = ops::encode(value, options.dtype, options.quantization);
  switch (options.dtype) {
    case DType::f16: return half_to_float(bits);
    case DType::u8: return bits;
    case DType::i8: return static_cast<std::int8_t>(bits);
    default: return value;
  }
}

Accuracy channel_accuracy(const PreprocessOptions& options, const Mapping& mapping,
                          std::size_t channel) {
  const ChannelMap& map = mapping.channels[channel];
  // Where the pixels are not the tensor's, only the line can be met, and it is itself uncertain.
  const bool is_rough = mapping.agreement >= Agreement::curved;
  const double rough = std::max(map.line.slope * (0.1 + mapping.rms_levels),
                                size_of(options.dtype) == 1 ? 1 : map.tolerance);
  Accuracy accuracy =
      is_rough || mapping.is_unrounded ? Accuracy::within_tolerance : Accuracy::exact;
  for (const Level& level : map.levels) {
    const double miss = std::abs(element_of(options, channel, level.pixel) -
                                 (is_rough ? map.line.at(level.pixel) : level.element));
    if (std::isnan(miss) || miss > (is_rough ? rough : map.tolerance)) {
      return Accuracy::wrong;
    }
    accuracy = miss > 0 ? Accuracy::within_tolerance : accuracy;
  }
  return accuracy;
}

/// To `digits` significant digits of a number as large as `like`.
float to_digits(double value, int digits, double like) {
  const double scale = std::pow(10, digits - std::ceil(std::log10(like)));
  // Adding 0 turns -0 into 0.
  return static_cast<float>(std::round(value * scale) / scale) + 0.F;
}

/// Sets one channel's mean and std to the shortest that are accurate enough for the options'
/// divisor, and returns their digits. If there are none, it leaves the line's own.
std::optional<int> shorten(const Mapping& mapping, std::size_t channel, Accuracy wanted,
                           PreprocessOptions& options) {
  const Line& line = mapping.channels[channel].line;
  const auto [scale, zero_point] = options.quantization;
  const double std = 1 / (line.slope * scale * options.divisor);
  const double mean = (zero_point - line.intercept) * scale * std;
  const auto serves = [&](float with_mean, float with_std) {
    options.mean[channel] = with_mean;
    options.std[channel] = with_std;
    return channel_accuracy(options, mapping, channel) <= wanted;
  };
  for (int digits = 1; digits < kMostDigits; ++digits) {
    if (serves(to_digits(mean, digits, 255 / options.divisor), to_digits(std, digits, std))) {
      return digits;
    }
  }
  // Numbers that were computed from a data set use every bit, and the line is a bit or two off.
  for (const int mean_bits : {0, 1, -1, 2, -2, 3, -3}) {
    for (const int std_bits : {0, 1, -1, 2, -2, 3, -3}) {
      if (serves(mean * (1 + mean_bits * FLT_EPSILON / 2),
                 std * (1 + std_bits * FLT_EPSILON / 2))) {
        return kMostDigits;
      }
    }
  }
  serves(mean, std);
  return std::nullopt;
}

bool take_shortest(const Mapping& mapping, std::span<const float> divisors, Accuracy wanted,
                   PreprocessOptions& options) {
  constexpr int kFailed = 100;
  int fewest = INT_MAX;
  PreprocessOptions trial = options;
  for (const float divisor : divisors) {
    trial.divisor = divisor;
    int digits = 0;
    for (std::size_t channel = 0; channel < mapping.channels.size(); ++channel) {
      digits += shorten(mapping, channel, wanted, trial).value_or(kFailed);
    }
    if (digits < fewest) {
      fewest = digits;
      options = trial;
    }
  }
  if (mapping.channels.size() == 1) {
    options.mean = each(options.mean[0]);
    options.std = each(options.std[0]);
  }
  return fewest < kFailed;
}

/// The quantisations that might take the options' values to the first channel's elements.
std::vector<Quantization> likely_quantizations(const PreprocessOptions& options, const Line& line) {
  const double scale = 1 / (line.slope * options.divisor * options.std[0]);
  const double zero_point = std::round(line.at(options.mean[0] * options.divisor));
  if (zero_point < -128 || zero_point > 255) {
    return {};
  }
  std::vector<Quantization> likely;
  for (const float near :
       {to_digits(scale, 1, scale), to_digits(scale, 2, scale),
        static_cast<float>(1 / std::max(std::round(1 / scale), 1.0)), to_digits(scale, 3, scale),
        to_digits(scale, 4, scale), to_digits(scale, 5, scale), static_cast<float>(scale)}) {
    likely.push_back({near, static_cast<int>(zero_point)});
  }
  return likely;
}

bool take_familiar(const Mapping& mapping, std::span<const Familiar> familiar, Accuracy wanted,
                   PreprocessOptions& options) {
  const bool needs_scale = size_of(options.dtype) == 1 && options.quantization == Quantization();
  PreprocessOptions trial = options;
  for (const auto& [divisor, mean, std] : familiar) {
    if (mapping.channels.size() == 1 && mean != each(mean[0])) {
      continue;
    }
    trial.divisor = divisor;
    trial.mean = mean;
    trial.std = std;
    for (const Quantization& quantization :
         needs_scale ? likely_quantizations(trial, mapping.channels[0].line)
                     : std::vector{options.quantization}) {
      trial.quantization = quantization;
      if (accuracy_of(trial, mapping) <= wanted) {
        options = trial;
        return true;
      }
    }
  }
  return false;
}

}  // namespace

Accuracy accuracy_of(const PreprocessOptions& options, const Mapping& mapping) {
  Accuracy worst = Accuracy::exact;
  for (std::size_t channel = 0; channel < mapping.channels.size(); ++channel) {
    worst = std::max(worst, channel_accuracy(options, mapping, channel));
  }
  return worst;
}

void copy_normalization(const PreprocessOptions& from, PreprocessOptions& to) {
  to.divisor = from.divisor;
  to.mean = from.mean;
  to.std = from.std;
  to.quantization = size_of(to.dtype) == 1 ? from.quantization : Quantization();
}

void snap_normalization(const Mapping& mapping, const PreprocessOptions* given,
                        PreprocessOptions& options) {
  if (size_of(options.dtype) == 1) {
    options = ops::as_pixels(options, options.dtype, options.layout);
    if (accuracy_of(options, mapping) != Accuracy::wrong) {
      return;
    }
    const bool is_known =
        given != nullptr && given->dtype == options.dtype && !passes_pixels(*given);
    options.quantization = is_known ? given->quantization : Quantization();
  }
  // These also give the bits of 127.5, 128 and 256, since halving a float is exact.
  std::vector<float> divisors{255, 1};
  std::vector familiar(kFamiliar.begin(), kFamiliar.end());
  for (Familiar reversed : kFamiliar) {
    std::ranges::reverse(reversed.mean);
    std::ranges::reverse(reversed.std);
    familiar.push_back(reversed);
  }
  if (given != nullptr) {
    divisors.insert(divisors.begin(), given->divisor);
    std::ranges::stable_partition(
        familiar, [&](const Familiar& one) { return one.divisor == given->divisor; });
  }
  // An unusual divisor, as in x / 200 - 0.5, is taken only where no other gives the very bits.
  const double whole_scale = 1 / mapping.channels[0].line.slope;
  const std::array unusual{to_digits(whole_scale, 5, whole_scale)};
  if (!take_familiar(mapping, familiar, Accuracy::exact, options) &&
      !take_shortest(mapping, divisors, Accuracy::exact, options) &&
      !take_shortest(mapping, unusual, Accuracy::exact, options) &&
      !take_familiar(mapping, familiar, Accuracy::within_tolerance, options)) {
    take_shortest(mapping, divisors, Accuracy::within_tolerance, options);
  }
}

void snap_pad(const Mapping& mapping, PreprocessOptions& options) {
  for (std::size_t i = 0; i < options.pad.size(); ++i) {
    const std::size_t channel = i % mapping.channels.size();
    const auto miss = [&](int pixel) {
      return std::abs(element_of(options, channel, pixel) -
                      mapping.channels[channel].padding.value_or(0));
    };
    // A coarse scale gives several pixel values one element; the first channel's is then likeliest.
    int best = i > 0 ? options.pad[0] : 114;
    for (int pixel = 0; pixel < 256; ++pixel) {
      best = miss(pixel) < miss(best) ? pixel : best;
    }
    options.pad[i] = best;
  }
}

bool passes_pixels(const PreprocessOptions& options) {
  const PreprocessOptions plain = ops::as_pixels(options, options.dtype, options.layout);
  return size_of(options.dtype) == 1 && options.divisor == plain.divisor &&
         options.mean == plain.mean && options.std == plain.std &&
         options.quantization == plain.quantization;
}

}  // namespace foveal::match
