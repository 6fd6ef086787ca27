#include "ops/cuda/driver.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/fail.h"

namespace foveal::ops::cuda {
namespace {

/// The one that started the driver.
pid_t driver_process = 0;

std::string explain_with(const Api& api, Status status) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.cuGetErrorName(status, &name) != kSuccess ||
      api.cuGetErrorString(status, &text) != kSuccess) {
    return fmt::format("CUDA error {}", status);
  }
  return fmt::format("{} ({})", name, text);
}

Driver load_driver() {
  const SharedLibrary library(
      {.title = "NVIDIA's driver",
       .variable = "FOVEAL_CUDA_LIBRARY",
       .files = {"libcuda.so.1"},
       .remedy = "install the driver, or start the container with `--gpus all`"});
  Driver loaded{{}, library};
#define FOVEAL_LOAD(name, ...) loaded.name = library.function<Status(__VA_ARGS__)>(#name);
  FOVEAL_FOR_EACH_CUDA_CALL(FOVEAL_LOAD)
#undef FOVEAL_LOAD
  Status status = loaded.cuInit(0);
  status = status == kSuccess ? loaded.cuDriverGetVersion(&loaded.version) : status;
  if (status == kStubLibrary) {
    fail(ErrorCode::runtime_missing,
         "{} is the CUDA toolkit's stub, which is only for linking; take its folder off the "
         "library path",
         library.path());
  }
  if (status != kSuccess) {
    fail(ErrorCode::device_missing, "the device cuda is not available: {} reports {}",
         library.path(), explain_with(loaded, status));
  }
  driver_process = getpid();
  return loaded;
}

std::string_view outlook_after(Status status) {
  if (getpid() != driver_process) {
    return "; CUDA does not survive a fork, so start child processes with spawn";
  }
  return std::ranges::count(kStickyErrors, status) > 0
             ? "; the GPU is lost to this process, and only a new one can use it again"
             : "";
}

struct Allocation {
  int memory_type = 0;
  int gpu = 0;
  unsigned is_managed = 0;
  Address start = 0;
  std::size_t size = 0;
};

/// Without a current context, it asks only whose the memory is.
Allocation look_up(Address address, bool has_context) {
  Allocation found;
  std::array attributes{kPointerMemoryType, kPointerDevice, kPointerIsManaged, kPointerRangeStart,
                        kPointerRangeSize};
  std::array<void*, attributes.size()> values{&found.memory_type, &found.gpu, &found.is_managed,
                                              &found.start, &found.size};
  if (const Status status = driver().cuPointerGetAttributes(
          has_context ? attributes.size() : 2, attributes.data(), values.data(), address);
      status != kSuccess) {
    fail(ErrorCode::runtime_failed, "CUDA failed to look up an address: {}", explain(status));
  }
  require(found.memory_type != 0,
          "the memory at {:#x} is said to be CUDA's, but is the host's or has been freed", address);
  return found;
}

}  // namespace

const Driver& driver() {
  // Threads and the caller's statics may free memory while the process exits.
  static const Driver& instance = *new Driver(load_driver());
  return instance;
}

std::string explain(Status status) {
  return explain_with(driver(), status) + std::string(outlook_after(status));
}

int Gpu::count() {
  int count = 0;
  if (const Status status = driver().cuDeviceGetCount(&count); status != kSuccess) {
    fail(ErrorCode::device_missing, "the device cuda is not available: {}", explain(status));
  }
  return count;
}

const Gpu& Gpu::at(int index) {
  static std::mutex mutex;
  static auto& opened = *new std::map<int, Gpu>;
  const std::scoped_lock lock(mutex);
  const auto found = opened.find(index);
  return (found != opened.end() ? found : opened.emplace(index, Gpu(index)).first)->second;
}

const Gpu& Gpu::holding(const void* address) { return at(look_up(address_of(address), false).gpu); }

Gpu::Gpu(int index) : api_(driver()), index_(index) {
  const auto require_success = [&](Status status) {
    if (status != kSuccess) {
      fail(ErrorCode::device_missing, "the device cuda:{} is not available: {}", index,
           explain(status));
    }
  };
  if (const int count = Gpu::count(); index < 0 || index >= count) {
    fail(ErrorCode::device_missing, "there is no device cuda:{}: the driver shows {} GPU{}", index,
         count, count == 1 ? "" : "s");
  }
  int device = 0;
  std::array<char, 256> text{};
  int major = 0;
  int minor = 0;
  require_success(api_.cuDeviceGet(&device, index));
  require_success(api_.cuDeviceGetName(text.data(), text.size() - 1, device));
  require_success(api_.cuDeviceGetAttribute(&major, kCapabilityMajor, device));
  require_success(api_.cuDeviceGetAttribute(&minor, kCapabilityMinor, device));
  require_success(api_.cuDevicePrimaryCtxRetain(&context_, device));
  model_ = text.data();
  capability_ = 10 * major + minor;
}

void Gpu::check(Status status, std::string_view doing) const {
  if (status != kSuccess) {
    fail(ErrorCode::runtime_failed, "cuda:{} ({}) failed to {}: {}", index_, model_, doing,
         explain(status));
  }
}

std::size_t Gpu::require_reach(const void* address, std::size_t size) const {
  const Current current(*this);
  const Allocation found = look_up(address_of(address), true);
  require(found.gpu == index_ || found.is_managed != 0 || found.memory_type == kHostMemory,
          "the memory is on cuda:{}, and the work on cuda:{}", found.gpu, index_);
  // Memory that is mapped from a graphics or video library may have no range.
  const std::size_t left = found.start + found.size - address_of(address);
  require(found.size == 0 || size <= left,
          "{} bytes are needed at {:#x}, but that CUDA allocation ends after {}", size,
          address_of(address), left);
  return found.size == 0 ? size : left;
}

OwnedMemory Gpu::allocate(std::size_t size) const {
  Address address = 0;
  check(Current(*this)->cuMemAlloc_v2(&address, std::max<std::size_t>(size, 1)),
        fmt::format("allocate {} bytes", size));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
  return {reinterpret_cast<std::uint8_t*>(address),
          [this](std::uint8_t* memory) { release(&Api::cuMemFree_v2, address_of(memory)); }};
}

OwnedMemory Gpu::allocate_pinned(std::size_t size) const {
  void* address = nullptr;
  check(Current(*this)->cuMemHostAlloc(&address, std::max<std::size_t>(size, 1), 0),
        fmt::format("pin {} bytes of the host's memory", size));
  return {static_cast<std::uint8_t*>(address),
          [this](std::uint8_t* memory) { release(&Api::cuMemFreeHost, memory); }};
}

Gpu::Current::Current(const Gpu& gpu) : gpu_(gpu) {
  gpu.check(gpu.api_.cuCtxPushCurrent_v2(gpu.context_), "become current");
  if (const Status status = gpu.api_.cuThreadExchangeStreamCaptureMode(&capture_mode_);
      status != kSuccess) {
    gpu.leave(capture_mode_);
    gpu.check(status, "become current");
  }
}

void Gpu::leave(int capture_mode) const noexcept {
  Handle popped = nullptr;
  api_.cuThreadExchangeStreamCaptureMode(&capture_mode);
  api_.cuCtxPopCurrent_v2(&popped);
}

}  // namespace foveal::ops::cuda
