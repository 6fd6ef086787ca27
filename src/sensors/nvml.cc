// NVIDIA's GPUs, through the library behind nvidia-smi.

#include <cstdlib>
#include <utility>

#include "core/fail.h"
#include "sensors/nvml_api.h"
#include "sensors/sources.h"

namespace foveal::sensors {
namespace {

class Nvml {
 public:
  explicit Nvml(const SharedLibrary& library) : api_(library) {}

  /// It is never shut down, since the process may have other users of it.
  void read(Readings& into) {
    const nvml::Status status = is_started_ ? nvml::kSuccess : call(api_.nvmlInit_v2);
    if (status == nvml::kNoDriver) {
      return;
    }
    check(status, "NVML does not start");
    is_started_ = true;
    unsigned count = 0;
    check(call(api_.nvmlDeviceGetCount_v2, &count), "NVML cannot count the GPUs");
    for (unsigned index = 0; index < count; ++index) {
      nvml::Gpu gpu = nullptr;
      const nvml::Status opened = call(api_.nvmlDeviceGetHandleByIndex_v2, index, &gpu);
      if (opened == nvml::kSuccess) {
        into.sensors.push_back(describe(gpu, index));
      } else {
        into.gaps.push_back({.message = fmt::format("gpu {}: {}", index, meaning(opened))});
      }
    }
  }

 private:
  template <class Function, class... Args>
  static nvml::Status call(Function* function, Args... args) {
    return function != nullptr ? function(args...) : nvml::kNoSuchFunction;
  }

  [[nodiscard]] std::string meaning(nvml::Status status) const {
    return api_.nvmlErrorString != nullptr ? api_.nvmlErrorString(status)
                                           : "the library has no function nvmlErrorString";
  }

  void check(nvml::Status status, std::string_view failure) const {
    if (status != nvml::kSuccess) {
      fail(ErrorCode::runtime_failed, "{}: {}", failure, meaning(status));
    }
  }

  /// Nothing where this GPU does not tell.
  template <class... Args>
  static std::optional<double> ask(double times, double over, Args... args) {
    unsigned value = 0;
    return call(args..., &value) == nvml::kSuccess ? std::optional(value * times / over)
                                                   : std::nullopt;
  }

  /// The other reasons are rest, and clocks that someone chose.
  [[nodiscard]] std::string throttling(nvml::Gpu gpu) const {
    std::uint64_t reasons = 0;
    if (call(api_.nvmlDeviceGetCurrentClocksEventReasons, gpu, &reasons) != nvml::kSuccess) {
      call(api_.nvmlDeviceGetCurrentClocksThrottleReasons, gpu, &reasons);
    }
    for (const auto& [bits, cause] : {std::pair(nvml::kThermalSlowdown, "held back for heat"),
                                      {nvml::kPowerBrake, "held back by its power supply"},
                                      {nvml::kHardwareSlowdown, "held back for heat or power"},
                                      {nvml::kPowerCap, "held to its power limit"}}) {
      if ((reasons & bits) != 0) {
        return cause;
      }
    }
    return {};
  }

  [[nodiscard]] Sensor describe(nvml::Gpu gpu, unsigned index) const {
    std::array<char, nvml::kNameSize> model{};
    call(api_.nvmlDeviceGetName, gpu, model.data(), nvml::kNameSize - 1);
    Sensor sensor{.name = fmt::format("gpu {} {}", index, model.data()),
                  .throttling = throttling(gpu)};
    if (nvml::Utilization busy{};
        call(api_.nvmlDeviceGetUtilizationRates, gpu, &busy) == nvml::kSuccess) {
      set_gauge(sensor, Quantity::load, busy.cores / 100.0);
    }
    if (nvml::Memory bytes{}; call(api_.nvmlDeviceGetMemoryInfo, gpu, &bytes) == nvml::kSuccess) {
      set_gauge(sensor, Quantity::memory, bytes.used, bytes.total);
    }
    set_gauge(sensor, Quantity::temperature,
              ask(1, 1, api_.nvmlDeviceGetTemperature, gpu, nvml::kDieSensor),
              ask(1, 1, api_.nvmlDeviceGetTemperatureThreshold, gpu, nvml::kSlowdownThreshold));
    set_gauge(sensor, Quantity::power, ask(1, 1e3, api_.nvmlDeviceGetPowerUsage, gpu),
              ask(1, 1e3, api_.nvmlDeviceGetEnforcedPowerLimit, gpu));
    set_gauge(sensor, Quantity::clock,
              ask(1e6, 1, api_.nvmlDeviceGetClockInfo, gpu, nvml::kMultiprocessorClock),
              ask(1e6, 1, api_.nvmlDeviceGetMaxClockInfo, gpu, nvml::kMultiprocessorClock));
    return sensor;
  }

  nvml::Api api_;
  bool is_started_ = false;
};

}  // namespace

const LibrarySpec& nvml_spec() {
  // Never destroyed, since a reading may still be under way when the process ends.
  static const auto* const spec = new LibrarySpec{
      .title = "NVML",
      .variable = "FOVEAL_NVML",
      .files = {"libnvidia-ml.so.1"},
      .remedy =
          "install the NVIDIA driver's utilities, or give the container the capability "
          "`utility`"};
  return *spec;
}

Source nvml_source() {
  return [gpus = std::optional<Nvml>()](Readings& into) mutable {
    try {
      if (!gpus) {
        gpus.emplace(SharedLibrary(nvml_spec()));
      }
    } catch (const Error&) {
      std::error_code absent;
      if (std::getenv(nvml_spec().variable.c_str()) != nullptr ||
          std::filesystem::exists("/dev/nvidiactl", absent)) {
        throw;
      }
      return;
    }
    gpus->read(into);
  };
}

}  // namespace foveal::sensors
