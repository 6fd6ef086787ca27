#include "ops/opencl/api.h"

#include "core/fail.h"

namespace foveal::ops::opencl {
namespace {

/// Of those that a user can meet.
std::string_view meaning(Status status) {
  switch (status) {
    case -2: return ": the device is not available";
    case -3: return ": the driver has no compiler";
    case -4: return ": the device is out of memory";
    case -5: return ": the device is out of resources, or was reset";
    case -6: return ": the host is out of memory";
    case -61: return ": the image is larger than the device's largest buffer";
    default: return "";
  }
}

}  // namespace

Api::Api(const SharedLibrary& library) {
#define FOVEAL_FIND(member, name) \
  member = library.function<std::remove_pointer_t<decltype(member)>>(#name);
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

void check(Status status, std::string_view doing) {
  if (status != 0) {
    fail(ErrorCode::runtime_failed, "OpenCL failed to {}, with error {}{}", doing, status,
         meaning(status));
  }
}

}  // namespace foveal::ops::opencl
