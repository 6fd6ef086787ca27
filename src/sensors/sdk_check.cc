// Compiled only with FOVEAL_CHECK_NVML_SDK: nvml_api.h must agree with NVIDIA's header.

#if __has_include(<nvml.h>)

#include "core/sdk_check.h"

#include <nvml.h>

#include "sensors/nvml_api.h"

// The calls that older drivers need are deprecated.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace foveal::sensors::nvml {

#define CHECK_CALL(name, ...) CHECK_FUNCTION(name);
FOVEAL_FOR_EACH_NVML_CALL(CHECK_CALL)

CHECK_VALUE(kSuccess, NVML_SUCCESS);
CHECK_VALUE(kNoDriver, NVML_ERROR_DRIVER_NOT_LOADED);
CHECK_VALUE(kNoSuchFunction, NVML_ERROR_FUNCTION_NOT_FOUND);
CHECK_VALUE(kDieSensor, NVML_TEMPERATURE_GPU);
CHECK_VALUE(kSlowdownThreshold, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
CHECK_VALUE(kMultiprocessorClock, NVML_CLOCK_SM);
CHECK_VALUE(kNameSize, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
CHECK_VALUE(kPowerCap, nvmlClocksEventReasonSwPowerCap);
CHECK_VALUE(kHardwareSlowdown, nvmlClocksThrottleReasonHwSlowdown);
CHECK_VALUE(kThermalSlowdown,
            nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown);
CHECK_VALUE(kPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

CHECK_FIELD(Utilization, cores, nvmlUtilization_t, gpu);
CHECK_FIELD(Memory, total, nvmlMemory_t, total);
CHECK_FIELD(Memory, used, nvmlMemory_t, used);

}  // namespace foveal::sensors::nvml

#endif
