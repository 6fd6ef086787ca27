#include "ops/cpu/lines.h"

#include <algorithm>
#include <cstring>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/lines.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/interleave-inl.h"
#include "ops/cpu/samples-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

/// Calls `use` with a null pointer to the type's samples.
template <class Use>
HWY_INLINE void with_type(DType type, const Use& use) {
  switch (type) {
    case DType::u8: return use(static_cast<std::uint8_t*>(nullptr));
    case DType::u16: return use(static_cast<std::uint16_t*>(nullptr));
    case DType::i16: return use(static_cast<std::int16_t*>(nullptr));
    case DType::f16: return use(static_cast<Half*>(nullptr));
    default: return use(static_cast<float*>(nullptr));
  }
}

template <class From, class To>
void convert(const From* in, To* out, std::ptrdiff_t count, float scale, float offset) {
  const auto step = [=](const From* from, To* to) HWY_ATTR {
    store_as(hn::Add(hn::Mul(load_as_f32(from), hn::Set(kF32, scale)), hn::Set(kF32, offset)), to);
  };
  if (!cover_exactly<kLanes>(count, [&](std::ptrdiff_t i) HWY_ATTR { step(in + i, out + i); })) {
    std::array<From, kLanes> from{};
    std::array<To, kLanes> to{};
    std::copy_n(in, count, from.data());
    step(from.data(), to.data());
    std::copy_n(to.data(), count, out);
  }
}

void convert_any(const void* in, DType from, void* out, DType to, std::size_t count, float scale, float offset) {
  with_type(from, [&]<class From>(From*) HWY_ATTR {
    with_type(to, [&]<class To>(To*) HWY_ATTR {
      convert(static_cast<const From*>(in), static_cast<To*>(out), count, scale, offset);
    });
  });
}

/// Calls `use` with a null pointer to unsigned samples of this size.
template <class Use>
HWY_INLINE void with_size(std::size_t size, const Use& use) {
  switch (size) {
    case 1: return use(static_cast<std::uint8_t*>(nullptr));
    case 2: return use(static_cast<std::uint16_t*>(nullptr));
    default: return use(static_cast<std::uint32_t*>(nullptr));
  }
}

template <class T, class Void>
std::array<T*, 4> typed(const std::array<Void*, 4>& planes) {
  return {static_cast<T*>(planes[0]), static_cast<T*>(planes[1]), static_cast<T*>(planes[2]), static_cast<T*>(planes[3])};
}

void pack(const std::array<const void*, 4>& planes, int channels, std::size_t sample_size, int width, void* out) {
  if (channels == 2) {
    return interleave<2>(typed<const std::uint8_t>(planes), width, static_cast<std::uint8_t*>(out));
  }
  with_size(sample_size, [&]<class T>(T*) HWY_ATTR {
    if (channels == 3) {
      interleave<3>(typed<const T>(planes), width, static_cast<T*>(out));
    } else {
      interleave<4>(typed<const T>(planes), width, static_cast<T*>(out));
    }
  });
}

void unpack(const void* in, int channels, std::size_t sample_size, int width, const std::array<void*, 4>& planes) {
  with_size(sample_size, [&]<class T>(T*) HWY_ATTR {
    if (channels == 3) {
      deinterleave<3>(static_cast<const T*>(in), width, typed<T>(planes));
    } else {
      deinterleave<4>(static_cast<const T*>(in), width, typed<T>(planes));
    }
  });
}

void swizzle(const Swizzle& plan, const std::uint8_t* in, int width, std::uint8_t* out) {
  const U8 mask = hn::LoadDup128(kU8, plan.mask.data());
  const U8 opaque = hn::LoadDup128(kU8, plan.opaque.data());
  const std::ptrdiff_t in_block = plan.pixels * plan.in_step;
  const std::ptrdiff_t out_block = plan.pixels * plan.out_step;
  // Each block is stored whole, and the next overwrites what was too much.
  const int reach = plan.pixels * (kBlocks - 1) + 15 / std::min(plan.in_step, plan.out_step) + 1;
  for (const int step = plan.pixels * kBlocks; width >= reach; width -= step) {
    const U8 bytes = hn::TableLookupBytes(load_blocks(in, in + in_block), mask);
    store_blocks(hn::Or(bytes, opaque), out, out + out_block);
    in += in_block * kBlocks;
    out += out_block * kBlocks;
  }
  for (; width > 0; --width, in += plan.in_step) {
    for (int i = 0; i < plan.out_step; ++i) {
      *out++ = in[plan.mask[i]] | plan.opaque[i];
    }
  }
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void convert_samples(const void* in, DType from, void* out, DType to, std::size_t count, float scale, float offset) {
  FOVEAL_DISPATCH(convert_any)(in, from, out, to, count, scale, offset);
}

void pack_pixels(const std::array<const void*, 4>& planes, int channels, std::size_t sample_size, int width, void* out) {
  if (channels == 1) {
    std::memcpy(out, planes[0], width * sample_size);
  } else {
    FOVEAL_DISPATCH(pack)(planes, channels, sample_size, width, out);
  }
}

void unpack_pixels(const void* in, int channels, std::size_t sample_size, int width, const std::array<void*, 4>& planes) {
  if (channels == 1) {
    std::memcpy(planes[0], in, width * sample_size);
  } else {
    FOVEAL_DISPATCH(unpack)(in, channels, sample_size, width, planes);
  }
}

Swizzle::Swizzle(int from, int to, const std::array<int, 4>& bytes)
    : in_step(from), out_step(to), pixels(16 / std::max(from, to)) {
  for (int i = 0; i < pixels * to; ++i) {
    mask[i] = i / to * from + std::max(bytes[i % to], 0);
    opaque[i] = bytes[i % to] < 0 ? 255 : 0;
  }
}

void Swizzle::operator()(const std::uint8_t* in, int width, std::uint8_t* out) const {
  FOVEAL_DISPATCH(swizzle)(*this, in, width, out);
}

}  // namespace foveal::ops
#endif
