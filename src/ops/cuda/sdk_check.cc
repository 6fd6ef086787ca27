// Compiled only with FOVEAL_CHECK_CUDA_SDK: api.h must agree with the toolkit's cuda.h.

#if __has_include(<cuda.h>)

#include "ops/cuda/api.h"

// It comes second, so that a call which it renames to a later version is no member of Api.
#include <cuda.h>

#include <algorithm>

#include "core/sdk_check.h"

namespace foveal::ops::cuda {

#define CHECK_CALL(name, ...) CHECK_FUNCTION(name);
FOVEAL_FOR_EACH_CUDA_CALL(CHECK_CALL)

CHECK_VALUE(kSuccess, CUDA_SUCCESS);
CHECK_VALUE(kStubLibrary, CUDA_ERROR_STUB_LIBRARY);
CHECK_VALUE(kInvalidImage, CUDA_ERROR_INVALID_IMAGE);
CHECK_VALUE(kNoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
CHECK_VALUE(kInvalidPtx, CUDA_ERROR_INVALID_PTX);
CHECK_VALUE(kUnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
CHECK_VALUE(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
CHECK_VALUE(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
CHECK_VALUE(kNonBlockingStream, CU_STREAM_NON_BLOCKING);
CHECK_VALUE(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING);
CHECK_VALUE(kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED);
CHECK_VALUE(kPointerMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
CHECK_VALUE(kPointerIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED);
CHECK_VALUE(kPointerDevice, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
CHECK_VALUE(kPointerRangeStart, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
CHECK_VALUE(kPointerRangeSize, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
CHECK_VALUE(kHostMemory, CU_MEMORYTYPE_HOST);
CHECK_VALUE(kDeviceMemory, CU_MEMORYTYPE_DEVICE);
CHECK_VALUE(kUnifiedMemory, CU_MEMORYTYPE_UNIFIED);

#if CUDA_VERSION >= 13000
static_assert(std::ranges::equal(
    kStickyErrors,
    std::to_array<int>({CUDA_ERROR_ECC_UNCORRECTABLE, CUDA_ERROR_CONTAINED,
                        CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT, CUDA_ERROR_ASSERT,
                        CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                        CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_INVALID_ADDRESS_SPACE,
                        CUDA_ERROR_INVALID_PC, CUDA_ERROR_LAUNCH_FAILED,
                        CUDA_ERROR_TENSOR_MEMORY_LEAK, CUDA_ERROR_MPS_CLIENT_TERMINATED,
                        CUDA_ERROR_EXTERNAL_DEVICE})));
#endif

CHECK_FIELD(RowCopy, from.memory_type, CUDA_MEMCPY2D, srcMemoryType);
CHECK_FIELD(RowCopy, from.device, CUDA_MEMCPY2D, srcDevice);
CHECK_FIELD(RowCopy, from.pitch, CUDA_MEMCPY2D, srcPitch);
CHECK_FIELD(RowCopy, to.memory_type, CUDA_MEMCPY2D, dstMemoryType);
CHECK_FIELD(RowCopy, to.host, CUDA_MEMCPY2D, dstHost);
CHECK_FIELD(RowCopy, to.device, CUDA_MEMCPY2D, dstDevice);
CHECK_FIELD(RowCopy, to.pitch, CUDA_MEMCPY2D, dstPitch);
CHECK_FIELD(RowCopy, row_bytes, CUDA_MEMCPY2D, WidthInBytes);
CHECK_FIELD(RowCopy, rows, CUDA_MEMCPY2D, Height);

}  // namespace foveal::ops::cuda

#endif
