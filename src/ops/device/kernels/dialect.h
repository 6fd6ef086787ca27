#pragma once

// The kernels are written in what OpenCL C 1.2, CUDA and C++ have in common. This has the rest.
// No compiler may fuse a multiplication with an addition, as that would change pixels.

// NOLINTBEGIN(modernize-*)

#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
#define GLOBAL __global
#define FUNCTION static inline __attribute__((always_inline))
#define UNROLLED
#define ROLLED
#define BEGIN_KERNELS
#define END_KERNELS

FUNCTION int bits_of(float value) { return as_int(value); }
FUNCTION float from_bits(int bits) { return as_float(bits); }
FUNCTION float load_half(GLOBAL const uchar* at) { return vload_half(0, (GLOBAL const half*)at); }
FUNCTION void store_half(float value, GLOBAL uchar* at) {
  vstore_half_rte(value, 0, (GLOBAL half*)at);
}

#else

#define GLOBAL
#define BEGIN_KERNELS namespace foveal::ops::device::kernels {
#define END_KERNELS }

#ifdef __CUDACC__

#define FUNCTION __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

BEGIN_KERNELS
FUNCTION int bits_of(float value) { return __float_as_int(value); }
FUNCTION float from_bits(int bits) { return __int_as_float(bits); }
FUNCTION float load_half(const unsigned char* at) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(*(const unsigned short*)at));
  return value;
}
FUNCTION void store_half(float value, unsigned char* at) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  *(unsigned short*)at = bits;
}
END_KERNELS

#else

#include <bit>
#include <cmath>

#include "core/half.h"

#define FUNCTION inline
#define UNROLLED
#define ROLLED

BEGIN_KERNELS
using std::fabs, std::floor, std::rint;
FUNCTION int bits_of(float value) { return std::bit_cast<int>(value); }
FUNCTION float from_bits(int bits) { return std::bit_cast<float>(bits); }
FUNCTION float load_half(const unsigned char* at) {
  return half_to_float(*(const unsigned short*)at);
}
FUNCTION void store_half(float value, unsigned char* at) {
  *(unsigned short*)at = float_to_half(value);
}
END_KERNELS

#endif
#endif

// NOLINTEND(modernize-*)
