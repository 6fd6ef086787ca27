#include "ops/cpu/unpack.h"

#include <algorithm>
#include <array>

#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/unpack.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

void unpack_blocks(std::span<const std::uint8_t> bytes, Packing packing, int bits,
                   std::span<std::uint16_t> samples) {
  constexpr int kSamples = 8;
  const hn::Full128<std::uint8_t> as_bytes;
  const hn::Full128<std::uint16_t> as_words;
  // Each sample lies in two bytes. A factor stands for a shift of its own.
  const bool is_stream = packing == Packing::stream;
  std::array<std::uint8_t, 2 * kSamples> places{};
  std::array<std::uint16_t, kSamples> factors{};
  for (int i = 0; i < kSamples; ++i) {
    places[2 * i] = is_stream ? i * bits / 8 : i / 2 * 3 + 1;
    places[2 * i + 1] = is_stream ? i * bits / 8 + 1 : i / 2 * 3 + i % 2 * 2;
    factors[i] = 1 << (is_stream ? 16 - bits - i * bits % 8 : 24 - bits - i % 2 * 4);
  }
  const auto unpack_block = [&](const std::uint8_t* in, std::uint16_t* out) HWY_ATTR {
    const auto words = hn::BitCast(
        as_words,
        hn::TableLookupBytes(hn::LoadU(as_bytes, in), hn::LoadU(as_bytes, places.data())));
    const auto raised = hn::Mul(words, hn::LoadU(as_words, factors.data()));
    const auto whole =
        is_stream ? raised
                  : hn::Or(hn::And(words, hn::Set(as_words, 0xFF00)), hn::ShiftRight<8>(raised));
    hn::StoreU(hn::ShiftRightSame(whole, 16 - bits), as_words, out);
  };
  const std::size_t step = packed_size(packing, bits, kSamples);
  for (; bytes.size() >= places.size() && samples.size() >= kSamples;
       samples = samples.subspan(kSamples)) {
    unpack_block(bytes.data(), samples.data());
    bytes = bytes.subspan(step);
  }
  while (!samples.empty()) {
    std::array<std::uint8_t, 2 * kSamples> in{};
    std::array<std::uint16_t, kSamples> out{};
    const std::size_t count = std::min(samples.size(), out.size());
    const std::size_t used = packed_size(packing, bits, count);
    std::copy_n(bytes.begin(), used, in.begin());
    unpack_block(in.data(), out.data());
    std::copy_n(out.begin(), count, samples.begin());
    bytes = bytes.subspan(used);
    samples = samples.subspan(count);
  }
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void unpack(std::span<const std::uint8_t> bytes, Packing packing, int bits,
            std::span<std::uint16_t> samples) {
  FOVEAL_DISPATCH(unpack_blocks)(bytes, packing, bits, samples);
}

}  // namespace foveal::ops
#endif
