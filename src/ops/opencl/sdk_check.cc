// Compiled only with FOVEAL_CHECK_OPENCL_SDK: api.h must agree with Khronos's header.

#if __has_include(<CL/cl.h>)

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "core/sdk_check.h"
#include "ops/opencl/api.h"

namespace foveal::ops::opencl {

#define CHECK_CALL(member, name) CHECK_MEMBER(member, name);
FOVEAL_FOR_EACH_OPENCL_CALL(CHECK_CALL)

CHECK_VALUE(kCpuType, CL_DEVICE_TYPE_CPU);
CHECK_VALUE(kGpuType, CL_DEVICE_TYPE_GPU);
CHECK_VALUE(kAllTypes, CL_DEVICE_TYPE_ALL);
CHECK_VALUE(kCorrectlyRoundedDivision, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
CHECK_VALUE(kReadWrite, CL_MEM_READ_WRITE);
CHECK_VALUE(kAllocateOnHost, CL_MEM_ALLOC_HOST_PTR);
CHECK_VALUE(kMapToRead, CL_MAP_READ);
CHECK_VALUE(kMapToReplace, CL_MAP_WRITE_INVALIDATE_REGION);
CHECK_VALUE(Info::device_type, CL_DEVICE_TYPE);
CHECK_VALUE(Info::single_fp_config, CL_DEVICE_SINGLE_FP_CONFIG);
CHECK_VALUE(Info::device_name, CL_DEVICE_NAME);
CHECK_VALUE(Info::driver_version, CL_DRIVER_VERSION);
CHECK_VALUE(Info::device_version, CL_DEVICE_VERSION);
CHECK_VALUE(Info::host_unified_memory, CL_DEVICE_HOST_UNIFIED_MEMORY);
CHECK_VALUE(Info::binary_sizes, CL_PROGRAM_BINARY_SIZES);
CHECK_VALUE(Info::binaries, CL_PROGRAM_BINARIES);
CHECK_VALUE(Info::build_log, CL_PROGRAM_BUILD_LOG);
CHECK_VALUE(Info::work_group_size, CL_KERNEL_WORK_GROUP_SIZE);
CHECK_VALUE(Info::execution_status, CL_EVENT_COMMAND_EXECUTION_STATUS);

}  // namespace foveal::ops::opencl

#endif
