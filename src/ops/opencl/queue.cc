#include "ops/opencl/queue.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "core/fail.h"
#include "core/memory.h"
#include "ops/opencl/program.h"

namespace foveal::ops::opencl {
namespace {

/// Where there is none, the calls that list fail.
template <class Handle, class Function, class... Args>
std::vector<Handle> list(Function function, Args... args) {
  cl_uint count = 0;
  std::vector<Handle> handles(function(args..., 0, nullptr, &count) == CL_SUCCESS ? count : 0);
  if (!handles.empty()) {
    check(function(args..., count, handles.data(), nullptr), "list its devices");
  }
  return handles;
}

Adapter choose_adapter(int index) {
  const std::vector<Adapter> adapters = list_adapters();
  if (adapters.empty()) {
    fail(
        ErrorCode::device_missing,
        "OpenCL has no device; install your GPU's OpenCL driver, and check that this user may open "
        "its file in /dev");
  }
  if (index >= std::ssize(adapters)) {
    std::string names;
    for (std::size_t i = 0; i < adapters.size(); ++i) {
      names += fmt::format("{}opencl:{} is {}", i > 0 ? ", " : "", i, adapters[i].name);
    }
    fail(ErrorCode::device_missing, "there is no opencl:{}; {}", index, names);
  }
  const Adapter& adapter = adapters[index];
  if (!adapter.version.starts_with("OpenCL ") || adapter.version < "OpenCL 1.2") {
    fail(ErrorCode::device_missing, "{} has {}, and Foveal needs OpenCL 1.2", adapter.name,
         adapter.version);
  }
  return adapter;
}

/// What the queues of one device share.
struct Context {
  explicit Context(int index)
      : adapter(choose_adapter(index)),
        handle(create("open the device", api().clCreateContext, nullptr, 1, &adapter.handle,
                      nullptr, nullptr),
               api().clReleaseContext),
        program(build_kernels(handle.get(), adapter.handle)),
        shares_memory(ask<cl_bool>(api().clGetDeviceInfo, adapter.handle,
                                   CL_DEVICE_HOST_UNIFIED_MEMORY) != 0) {
    if (adapter.is_cpu) {
      warn_once("opencl on a CPU", fmt::format("the OpenCL device {} is a CPU, on which Foveal's "
                                               "own kernels are faster",
                                               adapter.name));
    }
  }

  /// After a reset a context stays useless, so the next queue gets a new one.
  void check(cl_int status, std::string_view doing) {
    if (status != CL_SUCCESS) {
      has_failed = true;
    }
    opencl::check(status, doing);
  }

  Adapter adapter;
  Owned<cl_context> handle;
  Owned<cl_program> program;
  bool shares_memory;
  std::atomic<bool> has_failed = false;
};

std::shared_ptr<Context> context_for(int index) {
  static std::mutex mutex;
  // Never destroyed: by then the driver may have shut down.
  static auto* const contexts = new std::map<int, std::shared_ptr<Context>>();
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Context>& context = (*contexts)[index];
  if (context == nullptr || context->has_failed) {
    context.reset();
    context = std::make_shared<Context>(index);
  }
  return context;
}

/// On a SoC the window is the buffer itself, so a frame is copied once.
class MappedBuffer final : public device::Buffer {
 public:
  MappedBuffer(Context& context, cl_command_queue queue, std::size_t size)
      : context_(context),
        queue_(queue),
        memory_(create("allocate a buffer", api().clCreateBuffer, context.handle.get(),
                       CL_MEM_READ_WRITE | (context.shares_memory ? CL_MEM_ALLOC_HOST_PTR : 0),
                       size, nullptr),
                api().clReleaseMemObject) {}

  [[nodiscard]] void* handle() const override { return memory_.get(); }
  std::uint8_t* open_to_write(std::size_t size) override {
    return map(CL_MAP_WRITE_INVALIDATE_REGION, size);
  }
  const std::uint8_t* open_to_read(std::size_t size) override { return map(CL_MAP_READ, size); }
  void close() override {
    context_.check(
        api().clEnqueueUnmapMemObject(queue_, memory_.get(), window_, 0, nullptr, nullptr),
        "unmap a buffer");
  }

 private:
  std::uint8_t* map(cl_map_flags access, std::size_t size) {
    cl_int status = CL_SUCCESS;
    window_ = api().clEnqueueMapBuffer(queue_, memory_.get(), CL_TRUE, access, 0, size, 0, nullptr,
                                       nullptr, &status);
    context_.check(status, "map a buffer");
    return static_cast<std::uint8_t*>(window_);
  }

  Context& context_;
  cl_command_queue queue_;
  Owned<cl_mem> memory_;
  void* window_ = nullptr;
};

class CommandQueue final : public device::Queue {
 public:
  explicit CommandQueue(int index)
      : index_(index), context_(context_for(index)), queue_(nullptr, api().clReleaseCommandQueue) {
    cl_int status = CL_SUCCESS;
    queue_.reset(
        api().clCreateCommandQueue(context_->handle.get(), context_->adapter.handle, 0, &status));
    context_->check(status, "make a queue");
  }

  [[nodiscard]] Device device() const override { return {Device::Kind::opencl, index_}; }
  [[nodiscard]] std::string description() const override { return context_->adapter.name; }
  [[nodiscard]] bool reaches(Memory /*memory*/) const override { return false; }

  [[nodiscard]] std::unique_ptr<device::Buffer> allocate(std::size_t size) override {
    return std::make_unique<MappedBuffer>(*context_, queue_.get(), size);
  }

  void launch(const device::Launch& launch) override {
    const Entry& entry = entry_for(launch.kernel);
    const std::array<const void*, 4> buffers{launch.in, launch.out, launch.scratch, launch.tables};
    const auto set = [&](cl_uint index, std::size_t size, const void* value) {
      context_->check(api().clSetKernelArg(entry.kernel.get(), index, size, value),
                      "set a kernel's argument");
    };
    for (cl_uint i = 0; i < buffers.size(); ++i) {
      set(i, sizeof(cl_mem), static_cast<const void*>(&buffers[i]));
    }
    set(buffers.size(), sizeof(launch.jobs), &launch.jobs);
    std::array<std::size_t, 3> items{};
    std::ranges::transform(launch.items, entry.group, items.begin(), round_up<std::size_t>);
    cl_event event = nullptr;
    context_->check(
        api().clEnqueueNDRangeKernel(queue_.get(), entry.kernel.get(), 3, nullptr, items.data(),
                                     entry.group.data(), 0, nullptr, &event),
        "start a kernel");
    started_.emplace_back(event, api().clReleaseEvent);
  }

  void finish() override {
    cl_int status = api().clFinish(queue_.get());
    // A driver may tell only the event that a kernel was killed, and leave the last frame's output.
    for (std::size_t i = 0; i < started_.size() && status == CL_SUCCESS; ++i) {
      const cl_int asked = api().clGetEventInfo(
          started_[i].get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, nullptr);
      status = asked != CL_SUCCESS ? asked : std::min(status, CL_COMPLETE);
    }
    started_.clear();
    context_->check(status, "finish its work");
  }

 private:
  /// A kernel holds its arguments, so each queue has its own.
  struct Entry {
    Owned<cl_kernel> kernel{nullptr, nullptr};
    std::array<std::size_t, 3> group{};
  };

  const Entry& entry_for(device::KernelId id) {
    Entry& entry = entries_[static_cast<std::size_t>(id)];
    if (entry.kernel == nullptr) {
      Owned<cl_kernel> kernel(create("find a kernel", api().clCreateKernel, context_->program.get(),
                                     device::kKernelNames[static_cast<std::size_t>(id)]),
                              api().clReleaseKernel);
      const auto most = ask<std::size_t>(api().clGetKernelWorkGroupInfo, kernel.get(),
                                         context_->adapter.handle, CL_KERNEL_WORK_GROUP_SIZE);
      const std::size_t across = std::min<std::size_t>(most, 32);
      entry = {std::move(kernel), {across, std::min<std::size_t>(most / across, 4), 1}};
    }
    return entry;
  }

  int index_;
  std::shared_ptr<Context> context_;
  Owned<cl_command_queue> queue_;
  std::array<Entry, device::kKernelNames.size()> entries_;
  std::vector<Owned<cl_event>> started_;
};

}  // namespace

std::vector<Adapter> list_adapters() {
  std::vector<Adapter> adapters;
  for (cl_platform_id platform : list<cl_platform_id>(api().clGetPlatformIDs)) {
    for (cl_device_id device :
         list<cl_device_id>(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      const auto type = ask<cl_device_type>(api().clGetDeviceInfo, device, CL_DEVICE_TYPE);
      adapters.push_back({ask<std::string>(api().clGetDeviceInfo, device, CL_DEVICE_NAME),
                          ask<std::string>(api().clGetDeviceInfo, device, CL_DEVICE_VERSION),
                          (type & CL_DEVICE_TYPE_CPU) != 0, (type & CL_DEVICE_TYPE_GPU) != 0,
                          device});
    }
  }
  std::ranges::stable_partition(adapters, &Adapter::is_gpu);
  return adapters;
}

std::unique_ptr<device::Queue> open_queue(int index) {
  return std::make_unique<CommandQueue>(index);
}

}  // namespace foveal::ops::opencl
