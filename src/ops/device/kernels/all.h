#pragma once

// The one file that CUDA, OpenCL and the host compile.

#include "ops/device/kernels/colors.h"
#include "ops/device/kernels/filters.h"
#include "ops/device/kernels/fused.h"
#include "ops/device/kernels/list.h"
#include "ops/device/kernels/warp.h"

#ifdef __OPENCL_VERSION__

#define ENTRY(name)                                                                     \
  __kernel void name(GLOBAL const Byte* restrict in, GLOBAL Byte* restrict out,         \
                     GLOBAL Byte* restrict scratch, GLOBAL const Byte* restrict tables, \
                     int jobs) {                                                        \
    const Item item = {in,                                                              \
                       out,                                                             \
                       scratch,                                                         \
                       tables,                                                          \
                       jobs,                                                            \
                       (int)get_global_id(0),                                           \
                       (int)get_global_id(1),                                           \
                       (int)get_global_id(2)};                                          \
    name##_item(item);                                                                  \
  }
FOVEAL_FOR_EACH_KERNEL(ENTRY)

#elif defined(__CUDACC__)

#define ENTRY(name)                                                                              \
  extern "C" __global__ void __launch_bounds__(256, 3) name(                                     \
      const unsigned char* __restrict__ in, unsigned char* __restrict__ out,                     \
      unsigned char* __restrict__ scratch, const unsigned char* __restrict__ tables, int jobs) { \
    foveal::ops::device::kernels::name##_item(                                                   \
        {in, out, scratch, tables, jobs, int(blockIdx.x * blockDim.x + threadIdx.x),             \
         int(blockIdx.y * blockDim.y + threadIdx.y), int(blockIdx.z)});                          \
  }
FOVEAL_FOR_EACH_KERNEL(ENTRY)

#endif
