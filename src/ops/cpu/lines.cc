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

bool is_memcpy_faster() {
#if HWY_TARGET == HWY_AVX2
  return __builtin_cpu_supports("avx512f") != 0;
#else
  return false;
#endif
}

void copy(const std::uint8_t* in, std::ptrdiff_t size, std::uint8_t* out) {
  constexpr int kLine = 64;
  const auto step = [&](std::ptrdiff_t first) HWY_ATTR {
    prefetch_next_page<kLine>(in + first);
    prefetch_next_page<kLine>(out + first);
    for (int i = 0; i < kLine; i += kBytes) {
      hn::StoreU(hn::LoadU(kU8, in + first + i), kU8, out + first + i);
    }
  };
  if (is_memcpy_faster() || !cover_exactly<kLine>(size, step)) {
    std::copy_n(in, size, out);
  }
}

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
    for (int i = 0; i < kBytes; i += kLanes) {
      store_as(hn::Add(hn::Mul(load_as_f32(from + i), hn::Set(kF32, scale)), hn::Set(kF32, offset)),
               to + i);
    }
  };
  const auto step_at = [&](std::ptrdiff_t i) HWY_ATTR {
    prefetch_next_page<kBytes * sizeof(To)>(out + i);
    step(in + i, out + i);
  };
  if (!cover_exactly<kBytes>(count, step_at)) {
    std::array<From, kBytes> from{};
    std::array<To, kBytes> to{};
    std::copy_n(in, count, from.data());
    step(from.data(), to.data());
    std::copy_n(to.data(), count, out);
  }
}

void convert_any(const void* in, DType from, void* out, DType to, std::size_t count, float scale,
                 float offset) {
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
  return {static_cast<T*>(planes[0]), static_cast<T*>(planes[1]), static_cast<T*>(planes[2]),
          static_cast<T*>(planes[3])};
}

void pack(const std::array<const void*, 4>& planes, int channels, std::size_t sample_size,
          int width, void* out) {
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

void unpack(const void* in, int channels, std::size_t sample_size, int width,
            const std::array<void*, 4>& planes) {
  if (channels == 2) {
    return deinterleave<2>(static_cast<const std::uint8_t*>(in), width,
                           typed<std::uint8_t>(planes));
  }
  with_size(sample_size, [&]<class T>(T*) HWY_ATTR {
    if (channels == 3) {
      deinterleave<3>(static_cast<const T*>(in), width, typed<T>(planes));
    } else {
      deinterleave<4>(static_cast<const T*>(in), width, typed<T>(planes));
    }
  });
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

void copy_row(const std::uint8_t* in, std::size_t size, std::uint8_t* out) {
  FOVEAL_DISPATCH(copy)(in, size, out);
}

void convert_samples(const void* in, DType from, void* out, DType to, std::size_t count,
                     float scale, float offset) {
  FOVEAL_DISPATCH(convert_any)(in, from, out, to, count, scale, offset);
}

void pack_pixels(const std::array<const void*, 4>& planes, int channels, std::size_t sample_size,
                 int width, void* out) {
  if (channels == 1) {
    std::memcpy(out, planes[0], width * sample_size);
  } else {
    FOVEAL_DISPATCH(pack)(planes, channels, sample_size, width, out);
  }
}

void unpack_pixels(const void* in, int channels, std::size_t sample_size, int width,
                   const std::array<void*, 4>& planes) {
  if (channels == 1) {
    std::memcpy(planes[0], in, width * sample_size);
  } else {
    FOVEAL_DISPATCH(unpack)(in, channels, sample_size, width, planes);
  }
}

}  // namespace foveal::ops
#endif
