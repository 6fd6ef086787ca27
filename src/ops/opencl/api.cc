#include "ops/opencl/api.h"

#include "core/fail.h"

namespace foveal::ops::opencl {
namespace {

/// Of those that a user can meet.
std::string_view meaning(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return ": the device is not available";
    case CL_COMPILER_NOT_AVAILABLE: return ": the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return ": the device is out of memory";
    case CL_OUT_OF_RESOURCES: return ": the device is out of resources, or was reset";
    case CL_OUT_OF_HOST_MEMORY: return ": the host is out of memory";
    case CL_INVALID_BUFFER_SIZE: return ": the image is larger than the device's largest buffer";
    default: return "";
  }
}

}  // namespace

Api::Api(const SharedLibrary& library) {
#define FOVEAL_FIND(name) name = library.function<decltype(::name)>(#name);
  FOVEAL_FOR_EACH_OPENCL_CALL(FOVEAL_FIND)
#undef FOVEAL_FIND
}

const LibrarySpec& library_spec() {
  static const LibrarySpec spec{
      .title = "OpenCL",
      .variable = "FOVEAL_OPENCL_LIBRARY",
      .files = {"libOpenCL.so.1", "libOpenCL.so", "libmali.so.1", "libmali.so"},
      .remedy = "install your GPU's OpenCL driver and a loader, such as ocl-icd-libopencl1"};
  return spec;
}

const Api& api() {
  static const Api instance{SharedLibrary(library_spec())};
  return instance;
}

void check(cl_int status, std::string_view doing) {
  if (status != CL_SUCCESS) {
    fail(ErrorCode::runtime_failed, "OpenCL failed to {}, with error {}{}", doing, status,
         meaning(status));
  }
}

}  // namespace foveal::ops::opencl
