#pragma once

// Pointwise work on one row. Each function touches exactly the samples that it is given, and uses
// the SIMD target that is chosen when it is called.

#include <array>
#include <cstddef>
#include <cstdint>

#include "foveal/tensor.h"

namespace foveal::ops {

/// As memcpy, for a row of an image that outgrows the cache. At a row's length glibc turns to
/// `rep movsb`, which takes a fifth longer on Zen 3. On Zen 5 it is the faster, so a CPU with
/// AVX-512 keeps to memcpy.
void copy_row(const std::uint8_t* in, std::size_t size, std::uint8_t* out);

/// out = in * scale + offset, in f32. Either type is u8, u16, i16, f16 or f32. Adding -0 changes no
/// value, while adding 0 would change -0.
void convert_samples(const void* in, DType from, void* out, DType to, std::size_t count,
                     float scale = 1, float offset = -0.F);

inline void store_samples(const float* in, std::size_t count, DType to, void* out) {
  convert_samples(in, DType::f32, out, to, count);
}

/// Between 1 to 4 planes and packed pixels, for samples of 1, 2 or 4 bytes. Only bytes come in
/// twos.
void pack_pixels(const std::array<const void*, 4>& planes, int channels, std::size_t sample_size,
                 int width, void* out);
void unpack_pixels(const void* in, int channels, std::size_t sample_size, int width,
                   const std::array<void*, 4>& planes);

}  // namespace foveal::ops
