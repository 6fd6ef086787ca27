#pragma once

// The part of AscendCL's binary interface that Foveal uses. sdk_check.cc compares it with an SDK.

#include <array>
#include <cstdint>

#include "backends/compiled.h"

namespace foveal::ascend {

enum class Status {
  ok = 0,
  already_initialized = 100002,
  no_memory = 200000,
  no_device_memory = 207001,
  driver_failed = 500004,
  driver_internal_error = 507899,
};

enum class Type {
  f32 = 0,
  f16 = 1,
  i8 = 2,
  i32 = 3,
  u8 = 4,
  i16 = 6,
  u16 = 7,
  i64 = 9,
  f64 = 11,
  boolean = 12,
};

enum class Format { nchw = 0, nhwc = 1, any = 2, nc1hwc0 = 3, fractal_nz = 29 };
enum class Direction { to_device = 1, to_host = 2, within_device = 3 };
/// Where this process runs: on the chip's own CPU, or on a host with a card.
enum class Side { device, host };
enum class Pages { huge_if_possible };
/// Preprocessing that was compiled into the model.
enum class Aipp { none, fixed, dynamic };

struct Axes {
  std::array<char, 128> name;
  std::size_t rank;
  std::array<std::int64_t, 128> sizes;
};

/// Contexts, descriptions, datasets and data buffers are opaque pointers.
struct Api {
  /// Both are libascendcl.so, or else they are libacl_rt.so and libacl_mdl.so.
  SharedLibrary rt;
  SharedLibrary mdl;

  FOVEAL_IMPORT(rt, aclInit, Status(const char* configuration));
  FOVEAL_IMPORT(rt, aclGetRecentErrMsg, const char*());
  FOVEAL_IMPORT(rt, aclrtGetSocName, const char*());
  FOVEAL_IMPORT(rt, aclrtGetDeviceCount, Status(std::uint32_t*));
  FOVEAL_IMPORT(rt, aclrtGetRunMode, Status(Side*));
  FOVEAL_IMPORT(rt, aclrtSetDevice, Status(std::int32_t device));
  FOVEAL_IMPORT(rt, aclrtResetDevice, Status(std::int32_t device));
  FOVEAL_IMPORT(rt, aclrtCreateContext, Status(void** context, std::int32_t device));
  FOVEAL_IMPORT(rt, aclrtDestroyContext, Status(void* context));
  FOVEAL_IMPORT(rt, aclrtGetCurrentContext, Status(void** context));
  FOVEAL_IMPORT(rt, aclrtSetCurrentContext, Status(void* context));
  FOVEAL_IMPORT(rt, aclrtMalloc, Status(void** data, std::size_t, Pages));
  FOVEAL_IMPORT(rt, aclrtFree, Status(void* data));
  FOVEAL_IMPORT(rt, aclrtMemcpy,
                Status(void* to, std::size_t room, const void* from, std::size_t, Direction));
  FOVEAL_IMPORT(rt, aclCreateDataBuffer, void*(void* data, std::size_t));
  FOVEAL_IMPORT(rt, aclDestroyDataBuffer, Status(const void* buffer));

  FOVEAL_IMPORT(mdl, aclmdlLoadFromFile, Status(const char* path, std::uint32_t* model));
  FOVEAL_IMPORT(mdl, aclmdlUnload, Status(std::uint32_t model));
  FOVEAL_IMPORT(mdl, aclmdlGetAippType,
                Status(std::uint32_t model, std::size_t input, Aipp*, std::size_t* its_settings));
  FOVEAL_IMPORT(mdl, aclmdlExecute, Status(std::uint32_t model, const void* inputs, void* outputs));
  FOVEAL_IMPORT(mdl, aclmdlCreateDataset, void*());
  FOVEAL_IMPORT(mdl, aclmdlDestroyDataset, Status(const void* dataset));
  FOVEAL_IMPORT(mdl, aclmdlAddDatasetBuffer, Status(void* dataset, void* buffer));

  FOVEAL_IMPORT(mdl, aclmdlCreateDesc, void*());
  FOVEAL_IMPORT(mdl, aclmdlDestroyDesc, Status(void* description));
  FOVEAL_IMPORT(mdl, aclmdlGetDesc, Status(void* description, std::uint32_t model));
  FOVEAL_IMPORT(mdl, aclmdlGetNumInputs, std::size_t(void* description));
  FOVEAL_IMPORT(mdl, aclmdlGetNumOutputs, std::size_t(void* description));
  FOVEAL_IMPORT(mdl, aclmdlGetInputNameByIndex, const char*(const void* description, std::size_t));
  FOVEAL_IMPORT(mdl, aclmdlGetOutputNameByIndex, const char*(const void* description, std::size_t));
  FOVEAL_IMPORT(mdl, aclmdlGetInputSizeByIndex, std::size_t(void* description, std::size_t));
  FOVEAL_IMPORT(mdl, aclmdlGetOutputSizeByIndex, std::size_t(void* description, std::size_t));
  FOVEAL_IMPORT(mdl, aclmdlGetInputDims, Status(const void* description, std::size_t, Axes*));
  FOVEAL_IMPORT(mdl, aclmdlGetOutputDims, Status(const void* description, std::size_t, Axes*));
  FOVEAL_IMPORT(mdl, aclmdlGetInputDataType, Type(const void* description, std::size_t));
  FOVEAL_IMPORT(mdl, aclmdlGetOutputDataType, Type(const void* description, std::size_t));
  FOVEAL_IMPORT(mdl, aclmdlGetInputFormat, Format(const void* description, std::size_t));
  FOVEAL_IMPORT(mdl, aclmdlGetOutputFormat, Format(const void* description, std::size_t));
};

/// aclsysGetVersionStr, which older releases lack, and the room that its answer needs.
using GetVersion = Status(char* package, char* version);
inline constexpr std::size_t kVersionSize = 128;

}  // namespace foveal::ascend
