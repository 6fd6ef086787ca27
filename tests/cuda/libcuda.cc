// A strict stand-in for NVIDIA's driver, with two GPUs that run the host's build of the kernels.
//
// Work is done only when something waits for it, so a missing wait gives wrong bytes. Copies,
// launches and waits are written to $CUDA_STAND_IN_LOG, and at the exit how much was not freed.
// $CUDA_STAND_IN_VERSION, _CAPABILITY and _GPUS describe another box.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <mutex>
#include <set>
#include <vector>

#include "cuda/memory.h"
#include "ops/cuda/api.h"
#include "ops/device/host_queue.h"

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): the driver's own.
namespace stand_in {
namespace {

using namespace foveal::ops::cuda;
namespace device = foveal::ops::device;
using Time = std::chrono::steady_clock::time_point;

constexpr Status kNoDevice = 100;
constexpr Status kIllegalAddress = 700;

struct Stream {
  int gpu = 0;
  std::deque<std::function<void()>> pending;
  std::size_t done = 0;

  [[nodiscard]] std::size_t queued() const { return done + pending.size(); }

  void run_until(std::size_t count) {
    while (done < count) {
      const std::function work = std::move(pending.front());
      pending.pop_front();
      ++done;
      work();
    }
  }
};

struct Event {
  Stream* stream = nullptr;
  std::size_t place = 0;
  Time time;
};

struct State {
  std::recursive_mutex mutex;
  Memory memory;
  /// Each also stands for its GPU's context.
  std::array<Stream, 2> default_streams{{{0}, {1}}};
  std::deque<Stream> streams;
  std::deque<Event> events;
  std::set<Handle> alive;
  Status sticky = kSuccess;
};

State& state() {
  static State& instance = *new State;
  return instance;
}

/// Plain, since a thread frees memory while its own variables are destroyed.
thread_local std::array<Stream*, 8> contexts;
thread_local std::size_t context_count = 0;

int setting(const std::string& name, int usual) {
  const char* text = std::getenv(("CUDA_STAND_IN_" + name).c_str());
  return text != nullptr ? std::stoi(text) : usual;
}

void note(const std::string& event) {
  if (const char* path = std::getenv("CUDA_STAND_IN_LOG")) {
    std::ofstream(path, std::ios::app) << event << '\n';
  }
}

Stream& context() {
  demand(context_count > 0, "a call needs a current context");
  return *contexts.at(context_count - 1);
}

template <class Object>
Object& living(Handle handle) {
  demand(state().alive.contains(handle), "a stream or an event must exist while it is used");
  return *static_cast<Object*>(handle);
}

Stream& stream_of(Handle handle) {
  Stream& stream = handle == nullptr ? context() : living<Stream>(handle);
  demand(stream.gpu == context().gpu, "a stream must be the current context's");
  return stream;
}

/// Whether the bytes are the GPU's, and not the host's.
bool is_on_gpu(Address address, std::size_t size, Handle stream) {
  const Memory::Block* block = state().memory.find(address);
  if (block == nullptr) {
    demand(stream == nullptr, "a copy on a stream needs pinned memory");
    return false;
  }
  demand(address + size <= block->start + block->size, "work must stay inside its allocation");
  demand(block->gpu == Memory::kPinned || block->gpu == context().gpu,
         "memory must be the current GPU's");
  return block->gpu != Memory::kPinned;
}

void copy(Address to, Address from, std::size_t size, Handle handle) {
  Stream& stream = stream_of(handle);
  const bool from_gpu = is_on_gpu(from, size, handle);
  const bool to_gpu = is_on_gpu(to, size, handle);
  const char* leaving = to_gpu ? "copy " : "download ";
  note((from_gpu ? leaving : "upload ") + std::to_string(size));
  const Memory& memory = state().memory;
  stream.pending.emplace_back(
      [=, &memory] { std::memcpy(memory.reach(to), memory.reach(from), size); });
  if (memory.find(to) == nullptr || memory.find(from) == nullptr) {
    stream.run_until(stream.queued());
  }
}

template <class Work>
Status locked(const Work& work) {
  const std::scoped_lock lock(state().mutex);
  work();
  return kSuccess;
}

/// For the calls that need a context, and fail once the device is lost.
template <class Work>
Status call(const Work& work) {
  const std::scoped_lock lock(state().mutex);
  context();
  return state().sticky != kSuccess ? state().sticky : locked(work);
}

Status destroy(Handle handle) {
  return call([&] { demand(state().alive.erase(handle) == 1, "only what exists is destroyed"); });
}

std::size_t object_count() { return state().memory.block_count() + state().alive.size(); }

[[gnu::destructor]] void report_leaks() { note("left " + std::to_string(object_count())); }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Status cuInit(unsigned /*flags*/) { return setting("GPUS", 2) > 0 ? kSuccess : kNoDevice; }
Status cuDriverGetVersion(int* version) {
  return locked([&] { *version = setting("VERSION", 99'000); });
}
Status cuGetErrorName(Status status, const char** name) {
  const std::map<Status, const char*> names{
      {kNoDevice, "CUDA_ERROR_NO_DEVICE"},
      {kNoBinaryForGpu, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
      {kUnsupportedPtxVersion, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
      {kIllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"}};
  return locked([&] { *name = names.at(status); });
}
Status cuGetErrorString(Status /*status*/, const char** text) {
  return locked([&] { *text = "the driver's text"; });
}
Status cuDeviceGetCount(int* count) {
  return locked([&] { *count = setting("GPUS", 2); });
}
Status cuDeviceGet(int* gpu, int index) {
  constexpr Status kInvalidDevice = 101;
  return index < setting("GPUS", 2) ? locked([&] { *gpu = index; }) : kInvalidDevice;
}
Status cuDeviceGetName(char* name, int size, int /*gpu*/) {
  return locked([&] { std::strncpy(name, "Stand-in", size); });
}
Status cuDeviceGetAttribute(int* value, int attribute, int /*gpu*/) {
  const int both = setting("CAPABILITY", 900);
  return locked([&] { *value = attribute == kCapabilityMajor ? both / 10 : both % 10; });
}
Status cuDevicePrimaryCtxRetain(Handle* context, int gpu) {
  constexpr Status kDeviceUnavailable = 46;
  if (gpu == setting("BUSY_GPU", -1)) {
    return kDeviceUnavailable;
  }
  return locked([&] { *context = &state().default_streams.at(gpu); });
}
Status cuCtxPushCurrent_v2(Handle context) {
  return locked([&] { contexts.at(context_count++) = static_cast<Stream*>(context); });
}
Status cuCtxPopCurrent_v2(Handle* context) {
  return locked([&] { *context = contexts.at(--context_count); });
}
Status cuThreadExchangeStreamCaptureMode(int* mode) {
  thread_local int own = 0;
  return locked([&] { std::swap(own, *mode); });
}

Status cuStreamCreate(Handle* stream, unsigned flags) {
  demand(flags == kNonBlockingStream, "a stream must not block on the default one");
  return call(
      [&] { state().alive.insert(*stream = &state().streams.emplace_back(context().gpu)); });
}
Status cuStreamDestroy_v2(Handle stream) { return destroy(stream); }
Status cuStreamSynchronize(Handle stream) {
  return call([&] {
    note("wait");
    stream_of(stream).run_until(stream_of(stream).queued());
  });
}
Status cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  return call([&] {
    stream_of(stream).pending.emplace_back(
        [then = living<Event>(event)] { then.stream->run_until(then.place); });
  });
}
Status cuEventCreate(Handle* event, unsigned /*flags*/) {
  return call([&] { state().alive.insert(*event = &state().events.emplace_back()); });
}
Status cuEventDestroy_v2(Handle event) { return destroy(event); }
Status cuEventRecord(Handle handle, Handle stream) {
  return call([&] {
    auto& event = living<Event>(handle);
    event.stream = &stream_of(stream);
    event.stream->pending.emplace_back([&event] { event.time = std::chrono::steady_clock::now(); });
    event.place = event.stream->queued();
  });
}
Status cuEventElapsedTime(float* ms, Handle start, Handle end) {
  return call([&] {
    const auto& last = living<Event>(end);
    demand(last.stream->done >= last.place, "an event has its time only after a wait");
    *ms = std::chrono::duration<float, std::milli>(last.time - living<Event>(start).time).count();
  });
}

Status cuMemAlloc_v2(Address* address, std::size_t size) {
  demand(size > 0, "an allocation must not be empty");
  return call([&] { *address = state().memory.allocate(context().gpu, size); });
}
Status cuMemFree_v2(Address address) {
  return call([&] { state().memory.free(address); });
}
Status cuMemHostAlloc(Address* address, std::size_t size, unsigned /*flags*/) {
  demand(size > 0, "an allocation must not be empty");
  return call([&] { *address = state().memory.allocate(Memory::kPinned, size); });
}
Status cuMemFreeHost(Address address) { return cuMemFree_v2(address); }
Status cuMemcpyAsync(Address to, Address from, std::size_t size, Handle stream) {
  return call([&] { copy(to, from, size, stream); });
}
Status cuMemcpy2DUnaligned_v2(const RowCopy* rows) {
  const auto row = [](const RowCopy::Side& side, std::size_t y) {
    const bool is_host = side.memory_type == kHostMemory;
    return (is_host ? reinterpret_cast<Address>(side.host) : side.device) + y * side.pitch;
  };
  return call([&] {
    for (std::size_t y = 0; y < rows->rows; ++y) {
      copy(row(rows->to, y), row(rows->from, y), rows->row_bytes, nullptr);
    }
  });
}
Status cuMemsetD8Async(Address to, unsigned char value, std::size_t size, Handle stream) {
  return call([&] {
    demand(is_on_gpu(to, size, stream), "only a GPU's memory is set");
    stream_of(stream).pending.emplace_back(
        [=] { std::memset(state().memory.reach(to), value, size); });
  });
}
Status cuPointerGetAttributes(unsigned count, int* attributes, void** values, Address address) {
  return locked([&] {
    const Memory::Block* block = state().memory.find(address);
    for (unsigned i = 0; i < count && block != nullptr; ++i) {
      const bool is_pinned = block->gpu == Memory::kPinned;
      if (attributes[i] == kPointerMemoryType) {
        *static_cast<int*>(values[i]) = is_pinned ? kHostMemory : kDeviceMemory;
      } else if (attributes[i] == kPointerDevice) {
        *static_cast<int*>(values[i]) = std::max(block->gpu, 0);
      } else if (attributes[i] != kPointerIsManaged) {
        context();
        *static_cast<Address*>(values[i]) =
            attributes[i] == kPointerRangeStart ? block->start : block->size;
      }
    }
  });
}

Status cuModuleLoadData(Handle* module, const void* image) {
  demand(std::memcmp(image, "\x50\xed\x55\xba", 4) == 0, "a module must be a fatbin");
  if (setting("VERSION", 99'000) < 11'000) {
    return kUnsupportedPtxVersion;
  }
  return setting("CAPABILITY", 900) < 50 ? kNoBinaryForGpu : call([&] { *module = &context(); });
}
Status cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  const auto* found = std::ranges::find(device::kKernelNames, std::string_view(name));
  demand(found != device::kKernelNames.end() && module == &context(), "a kernel must exist");
  return call([&] { *function = static_cast<void*>(const_cast<const char**>(found)); });
}
Status cuLaunchKernel(Handle function, unsigned across, unsigned down, unsigned deep,
                      unsigned width, unsigned height, unsigned depth, unsigned shared_bytes,
                      Handle stream, void** arguments, void** extra) {
  demand(width == 32 && height == 8 && depth == 1 && shared_bytes == 0 && extra == nullptr,
         "the kernels are for blocks of 32x8x1");
  demand(std::min({across, down, deep}) > 0 && std::max(down, deep) <= 65'535, "a grid has limits");
  const auto memory = [&](int index) {
    const Address address = *static_cast<Address*>(arguments[index]);
    demand(is_on_gpu(address, 1, stream), "a kernel takes a GPU's memory");
    return state().memory.reach(address);
  };
  return call([&] {
    const auto* name = static_cast<const char* const*>(function);
    note(std::string("launch ") + *name);
    const device::Launch launch{
        static_cast<device::KernelId>(name - device::kKernelNames.data()),
        {static_cast<int>(across * width), static_cast<int>(down * height), static_cast<int>(deep)},
        memory(0),
        memory(1),
        memory(2),
        memory(3),
        *static_cast<std::int32_t*>(arguments[4])};
    stream_of(stream).pending.emplace_back([launch] { device::run_on_host(launch); });
  });
}

// For tests, and for the stand-in for ONNX Runtime. They need no context.

Address stand_in_allocate(int gpu, std::size_t size) {
  const std::scoped_lock lock(state().mutex);
  return state().memory.allocate(gpu, size);
}
void stand_in_free(Address address) {
  locked([&] { state().memory.free(address); });
}
void* stand_in_reach(Address address) { return state().memory.reach(address); }
/// Queues a copy of the host's bytes on the default stream.
void stand_in_write_later(Address to, const char* from, std::size_t size) {
  locked([&] {
    state()
        .default_streams.at(state().memory.find(to)->gpu)
        .pending.emplace_back([to, bytes = std::string(from, size)] {
          std::ranges::copy(bytes, state().memory.reach(to));
        });
  });
}
/// As a runtime's own work on the stream, which comes after all that is on it.
Status stand_in_run_model(Handle stream) {
  return call([&] {
    note("model");
    stream_of(stream).run_until(stream_of(stream).queued());
  });
}
void stand_in_lose_device() {
  locked([] { state().sticky = kIllegalAddress; });
}
std::size_t stand_in_object_count() {
  const std::scoped_lock lock(state().mutex);
  return object_count();
}
std::size_t stand_in_context_count() { return context_count; }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace stand_in
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
