// Turns bytes into tensor elements. The plan's table defines them, but looking them up is slow,
// and folding the normalisation into one multiply-add changes last bits. So planning runs cheap
// formulas on all 256 bytes, and takes the first that reproduces the table.

#include "ops/cpu/writer.h"

#include <cstring>
#include <numeric>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/writer.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/interleave-inl.h"
#include "ops/cpu/samples-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// Elements go in groups of three vectors, so that interleaved channels meet the same constants
/// in each group.
constexpr int kGroup = 3 * kLanes;

/// What a formula needs for each element of a group.
struct Constants {
  /// `channel_of(i)` is the channel of element i.
  template <class ChannelOf>
  Constants(const Plan& plan, const ChannelOf& channel_of)
      : table(&plan.elements), divisor(plan.options.divisor) {
    const PreprocessOptions& options = plan.options;
    const bool quantised = size_of(options.dtype) == 1;
    for (int i = 0; i < kGroup; ++i) {
      channel[i] = channel_of(i);
      mean[i] = options.mean[channel[i]];
      deviation[i] = options.std[channel[i]];
      const double step = double{deviation[i]} * (quantised ? options.quantization.scale : 1);
      gain[i] = static_cast<float>(1 / (divisor * step));
      gain_rest[i] = static_cast<float>(1 / (divisor * step) - gain[i]);
      offset[i] =
          static_cast<float>((quantised ? options.quantization.zero_point : 0) - mean[i] / step);
    }
  }

  const ElementTable* table;
  float divisor;
  std::array<int, kGroup> channel{};
  std::array<float, kGroup> mean{}, deviation{}, gain{}, gain_rest{}, offset{};
};

/// pixel · gain + offset, with a gain of twice f32's precision.
struct Affine {
  Affine(const Constants& constants, int first)
      : gain(hn::LoadU(kF32, &constants.gain[first])),
        gain_rest(hn::LoadU(kF32, &constants.gain_rest[first])),
        offset(hn::LoadU(kF32, &constants.offset[first])) {}

  HWY_INLINE F32 operator()(F32 pixel) const {
    return hn::MulAdd(pixel, gain, hn::MulAdd(pixel, gain_rest, offset));
  }

  F32 gain, gain_rest, offset;
};

/// The definition, but for a multiplication in place of the first division where that is exact.
struct Stepwise {
  Stepwise(const Constants& constants, int first)
      : divisor(hn::Set(kF32, constants.divisor)),
        inverse(hn::Set(kF32, 1 / constants.divisor)),
        inverse_rest(
            hn::Set(kF32, static_cast<float>(1.0 / constants.divisor - 1 / constants.divisor))),
        mean(hn::LoadU(kF32, &constants.mean[first])),
        deviation(hn::LoadU(kF32, &constants.deviation[first])) {}

  HWY_INLINE F32 operator()(F32 pixel) const {
    const F32 scaled = HWY_NATIVE_FMA ? hn::MulAdd(pixel, inverse, hn::Mul(pixel, inverse_rest))
                                      : hn::Div(pixel, divisor);
    return hn::Div(hn::Sub(scaled, mean), deviation);
  }

  F32 divisor, inverse, inverse_rest, mean, deviation;
};

/// Converts `count` bytes, which may be read a group further, and writes nothing more.
using Convert = void (*)(const Constants&, const std::uint8_t* in, std::ptrdiff_t count, void* out);

template <class T, class Formula>
void compute(const Constants& constants, const std::uint8_t* in, std::ptrdiff_t count, void* out) {
  const std::array formulas{Formula(constants, 0), Formula(constants, kLanes),
                            Formula(constants, 2 * kLanes)};
  const auto group = [&](const std::uint8_t* from, T* to) HWY_ATTR {
    for (int i = 0; i < 3; ++i) {
      store_as(formulas[i](load_as_f32(from + i * kLanes)), to + i * kLanes);
    }
  };
  T* const elements = static_cast<T*>(out);
  if (count < kGroup) {
    std::array<T, kGroup> whole{};
    group(in, whole.data());
    std::memcpy(out, whole.data(), count * sizeof(T));
    return;
  }
  for (std::ptrdiff_t i = 0; i < count - kGroup; i += kGroup) {
    prefetch_next_page<kGroup * sizeof(T)>(elements + i);
    group(in + i, elements + i);
  }
  group(in + count - kGroup, elements + count - kGroup);
}

void copy(const Constants& /*unused*/, const std::uint8_t* in, std::ptrdiff_t count, void* out) {
  std::memcpy(out, in, count);
}

template <class Bits>
void look_up(const Constants& constants, const std::uint8_t* in, std::ptrdiff_t count, void* out) {
  for (int phase = 0; phase < 3; ++phase) {
    const auto& table = (*constants.table)[constants.channel[phase]];
    for (std::ptrdiff_t i = phase; i < count; i += 3) {
      static_cast<Bits*>(out)[i] = static_cast<Bits>(table[in[i]]);
    }
  }
}

/// The quickest first; the last is the definition.
std::vector<Convert> candidates(DType dtype) {
  switch (dtype) {
    case DType::f32:
      return {compute<float, Affine>, compute<float, Stepwise>, look_up<std::uint32_t>};
    case DType::f16:
      return {compute<Half, Affine>, compute<Half, Stepwise>, look_up<std::uint16_t>};
    case DType::i8: return {compute<std::int8_t, Affine>, look_up<std::uint8_t>};
    default: return {copy, compute<std::uint8_t, Affine>, look_up<std::uint8_t>};
  }
}

Convert quickest_exact(const Plan& plan) {
  std::array<std::uint8_t, 256> bytes{};
  std::iota(bytes.begin(), bytes.end(), 0);
  const std::vector<Convert> all = candidates(plan.options.dtype);
  const auto results = [&](Convert convert) {
    ElementTable elements{};
    for (int channel = 0; channel < plan.channels(); ++channel) {
      convert(Constants(plan, [&](int) { return channel; }), bytes.data(), bytes.size(),
              elements[channel].data());
    }
    return elements;
  };
  return *std::ranges::find(all, results(all.back()), results);
}

class Writer final : public TensorWriter {
 public:
  explicit Writer(const Plan& plan)
      : interleaves_(plan.options.layout == Layout::nhwc && plan.channels() == 3),
        convert_(quickest_exact(plan)),
        interleaved_(interleaves_ ? 1 : 0, 3 * round_up(plan.geometry.tensor.width, kChunk)) {
    for (int line = 0; line < (interleaves_ ? 1 : plan.channels()); ++line) {
      constants_.emplace_back(plan, [&](int i) { return interleaves_ ? i % 3 : line; });
    }
  }

  void write(const Planes& row, int width, const TensorRows& out, int y) override {
    if (interleaves_) {
      interleave<3>(row, width, interleaved_[0]);
      convert_(constants_[0], interleaved_[0], 3 * width, out.at(0, y));
      return;
    }
    for (std::size_t channel = 0; channel < constants_.size(); ++channel) {
      convert_(constants_[channel], row[channel], width, out.at(channel, y));
    }
  }

 private:
  bool interleaves_;
  Convert convert_;
  Lines<std::uint8_t> interleaved_;
  std::vector<Constants> constants_;
};

std::unique_ptr<TensorWriter> writer(const Plan& plan) { return std::make_unique<Writer>(plan); }

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

std::unique_ptr<TensorWriter> make_writer(const Plan& plan) {
  return FOVEAL_DISPATCH(writer)(plan);
}

}  // namespace foveal::ops
#endif
