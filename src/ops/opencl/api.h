#pragma once

// The part of OpenCL 1.2 that we call, so that building needs no header of it. sdk_check.cc holds
// it to cl.h.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/shared_library.h"

namespace foveal::ops::opencl {

using Status = std::int32_t;
using Handle = void*;
using Flags = std::uint64_t;

inline constexpr Flags kCpuType = 1 << 1;
inline constexpr Flags kGpuType = 1 << 2;
inline constexpr Flags kAllTypes = 0xffffffff;
inline constexpr Flags kCorrectlyRoundedDivision = 1 << 7;
inline constexpr Flags kReadWrite = 1 << 0;
inline constexpr Flags kAllocateOnHost = 1 << 4;
inline constexpr Flags kMapToRead = 1 << 0;
inline constexpr Flags kMapToReplace = 1 << 2;

enum class Info : std::uint32_t {
  device_type = 0x1000,
  single_fp_config = 0x101b,
  device_name = 0x102b,
  driver_version = 0x102d,
  device_version = 0x102f,
  host_unified_memory = 0x1035,
  binary_sizes = 0x1165,
  binaries = 0x1166,
  build_log = 0x1183,
  work_group_size = 0x11b0,
  execution_status = 0x11d3,
};

/// Each member of `Api`, and OpenCL's name for it.
#define FOVEAL_FOR_EACH_OPENCL_CALL(X)              \
  X(get_platforms, clGetPlatformIDs)                \
  X(get_devices, clGetDeviceIDs)                    \
  X(device_info, clGetDeviceInfo)                   \
  X(create_context, clCreateContext)                \
  X(program_from_source, clCreateProgramWithSource) \
  X(program_from_binary, clCreateProgramWithBinary) \
  X(build_program, clBuildProgram)                  \
  X(program_info, clGetProgramInfo)                 \
  X(build_info, clGetProgramBuildInfo)              \
  X(create_kernel, clCreateKernel)                  \
  X(kernel_info, clGetKernelWorkGroupInfo)          \
  X(set_argument, clSetKernelArg)                   \
  X(create_queue, clCreateCommandQueue)             \
  X(create_buffer, clCreateBuffer)                  \
  X(map_buffer, clEnqueueMapBuffer)                 \
  X(unmap, clEnqueueUnmapMemObject)                 \
  X(enqueue_kernel, clEnqueueNDRangeKernel)         \
  X(finish, clFinish)                               \
  X(event_info, clGetEventInfo)                     \
  X(release_context, clReleaseContext)              \
  X(release_program, clReleaseProgram)              \
  X(release_kernel, clReleaseKernel)                \
  X(release_queue, clReleaseCommandQueue)           \
  X(release_buffer, clReleaseMemObject)             \
  X(release_event, clReleaseEvent)

using Release = Status(Handle);

struct Api {
  explicit Api(const SharedLibrary& library);

  Status (*get_platforms)(std::uint32_t, Handle*, std::uint32_t*);
  Status (*get_devices)(Handle, Flags, std::uint32_t, Handle*, std::uint32_t*);
  Status (*device_info)(Handle, Info, std::size_t, void*, std::size_t*);
  Handle (*create_context)(const std::intptr_t*, std::uint32_t, const Handle*, void*, void*,
                           Status*);
  Handle (*program_from_source)(Handle, std::uint32_t, const char**, const std::size_t*, Status*);
  Handle (*program_from_binary)(Handle, std::uint32_t, const Handle*, const std::size_t*,
                                const char**, Status*, Status*);
  Status (*build_program)(Handle, std::uint32_t, const Handle*, const char*, void*, void*);
  Status (*program_info)(Handle, Info, std::size_t, void*, std::size_t*);
  Status (*build_info)(Handle, Handle, Info, std::size_t, void*, std::size_t*);
  Handle (*create_kernel)(Handle, const char*, Status*);
  Status (*kernel_info)(Handle, Handle, Info, std::size_t, void*, std::size_t*);
  Status (*set_argument)(Handle, std::uint32_t, std::size_t, const void*);
  Handle (*create_queue)(Handle, Handle, Flags, Status*);
  Handle (*create_buffer)(Handle, Flags, std::size_t, void*, Status*);
  void* (*map_buffer)(Handle, Handle, std::uint32_t, Flags, std::size_t, std::size_t, std::uint32_t,
                      const Handle*, Handle*, Status*);
  Status (*unmap)(Handle, Handle, void*, std::uint32_t, const Handle*, Handle*);
  Status (*enqueue_kernel)(Handle, Handle, std::uint32_t, const std::size_t*, const std::size_t*,
                           const std::size_t*, std::uint32_t, const Handle*, Handle*);
  Status (*finish)(Handle);
  Status (*event_info)(Handle, Info, std::size_t, void*, std::size_t*);
  Release* release_context;
  Release* release_program;
  Release* release_kernel;
  Release* release_queue;
  Release* release_buffer;
  Release* release_event;
};

const LibrarySpec& library_spec();

/// Loads the library on first use.
const Api& api();

using Owned = std::unique_ptr<void, Release*>;

/// Throws `runtime_failed` unless `status` is success. `doing` ends "OpenCL failed to".
void check(Status status, std::string_view doing);

/// Calls a function whose last parameter receives the status.
template <class Function, class... Args>
void* create(std::string_view doing, Function function, Args... args) {
  Status status = 0;
  void* const made = function(args..., &status);
  check(status, doing);
  return made;
}

/// Calls one of the `_info` functions.
template <class T, class Function, class... Args>
T ask(Function function, Args... args) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    check(function(args..., 0, nullptr, &size), "answer a query");
    value.resize(size);
    check(function(args..., size, value.data(), nullptr), "answer a query");
    value.resize(std::min(value.find('\0'), size));
  } else {
    check(function(args..., sizeof(value), &value, nullptr), "answer a query");
  }
  return value;
}

}  // namespace foveal::ops::opencl
