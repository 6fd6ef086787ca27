#pragma once

// The part of NVML that Foveal uses. sdk_check.cc holds it to nvml.h.

#include <cstdint>
#include <type_traits>

#include "core/shared_library.h"

namespace foveal::sensors::nvml {

using Status = int;
using Gpu = void*;

inline constexpr Status kSuccess = 0;
inline constexpr Status kNoDriver = 9;
inline constexpr Status kNoSuchFunction = 13;

inline constexpr int kDieSensor = 0;
inline constexpr int kSlowdownThreshold = 1;
inline constexpr int kMultiprocessorClock = 1;
inline constexpr unsigned kNameSize = 96;

/// Why the clocks are held back.
inline constexpr std::uint64_t kPowerCap = 0x04;
inline constexpr std::uint64_t kHardwareSlowdown = 0x08;
inline constexpr std::uint64_t kThermalSlowdown = 0x60;
inline constexpr std::uint64_t kPowerBrake = 0x80;

/// In percent.
struct Utilization {
  unsigned cores;
  unsigned memory_bus;
};

/// In bytes.
struct Memory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

#define FOVEAL_FOR_EACH_NVML_CALL(X)                                        \
  X(nvmlInit_v2, Status())                                                  \
  X(nvmlErrorString, const char*(Status))                                   \
  X(nvmlDeviceGetCount_v2, Status(unsigned*))                               \
  X(nvmlDeviceGetHandleByIndex_v2, Status(unsigned, Gpu*))                  \
  X(nvmlDeviceGetName, Status(Gpu, char*, unsigned))                        \
  X(nvmlDeviceGetCurrentClocksEventReasons, Status(Gpu, std::uint64_t*))    \
  X(nvmlDeviceGetCurrentClocksThrottleReasons, Status(Gpu, std::uint64_t*)) \
  X(nvmlDeviceGetUtilizationRates, Status(Gpu, Utilization*))               \
  X(nvmlDeviceGetMemoryInfo, Status(Gpu, Memory*))                          \
  X(nvmlDeviceGetTemperature, Status(Gpu, int, unsigned*))                  \
  X(nvmlDeviceGetTemperatureThreshold, Status(Gpu, int, unsigned*))         \
  X(nvmlDeviceGetPowerUsage, Status(Gpu, unsigned*))                        \
  X(nvmlDeviceGetEnforcedPowerLimit, Status(Gpu, unsigned*))                \
  X(nvmlDeviceGetClockInfo, Status(Gpu, int, unsigned*))                    \
  X(nvmlDeviceGetMaxClockInfo, Status(Gpu, int, unsigned*))

/// A function that this driver's library lacks is null.
struct Api {
  explicit Api(const SharedLibrary& library) {
#define FOVEAL_FIND(name, ...) \
  name = library.has(#name) ? library.function<__VA_ARGS__>(#name) : nullptr;
    FOVEAL_FOR_EACH_NVML_CALL(FOVEAL_FIND)
#undef FOVEAL_FIND
  }

#define FOVEAL_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name;
  FOVEAL_FOR_EACH_NVML_CALL(FOVEAL_DECLARE)
#undef FOVEAL_DECLARE
};

}  // namespace foveal::sensors::nvml
