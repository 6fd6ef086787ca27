#pragma once

// OpenCL 1.2, from a library that is loaded on demand.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/shared_library.h"

namespace foveal::ops::opencl {

#define FOVEAL_FOR_EACH_OPENCL_CALL(X) \
  X(clGetPlatformIDs)                  \
  X(clGetDeviceIDs)                    \
  X(clGetDeviceInfo)                   \
  X(clCreateContext)                   \
  X(clCreateProgramWithSource)         \
  X(clCreateProgramWithBinary)         \
  X(clBuildProgram)                    \
  X(clGetProgramInfo)                  \
  X(clGetProgramBuildInfo)             \
  X(clCreateKernel)                    \
  X(clGetKernelWorkGroupInfo)          \
  X(clSetKernelArg)                    \
  X(clCreateCommandQueue)              \
  X(clCreateBuffer)                    \
  X(clEnqueueMapBuffer)                \
  X(clEnqueueUnmapMemObject)           \
  X(clEnqueueNDRangeKernel)            \
  X(clFinish)                          \
  X(clGetEventInfo)                    \
  X(clReleaseContext)                  \
  X(clReleaseProgram)                  \
  X(clReleaseKernel)                   \
  X(clReleaseCommandQueue)             \
  X(clReleaseMemObject)                \
  X(clReleaseEvent)

struct Api {
  explicit Api(const SharedLibrary& library);

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define FOVEAL_DECLARE(name) decltype(&::name) name;
  FOVEAL_FOR_EACH_OPENCL_CALL(FOVEAL_DECLARE)
#undef FOVEAL_DECLARE
};

const LibrarySpec& library_spec();

/// Loads the library on first use.
const Api& api();

/// A handle such as `cl_mem`, with the function that releases it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Throws `runtime_failed` unless `status` is success. `doing` ends "OpenCL failed to".
void check(cl_int status, std::string_view doing);

/// Calls a function whose last parameter receives the status.
template <class Function, class... Args>
auto create(std::string_view doing, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  auto* const made = function(args..., &status);
  check(status, doing);
  return made;
}

/// Calls one of the `clGet...Info` functions.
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
