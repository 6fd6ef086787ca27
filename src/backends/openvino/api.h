#pragma once

// The part of OpenVINO's C API that Foveal uses. sdk_check.cc compares it with the maker's headers.

#include <cstddef>
#include <cstdint>
#include "backends/compiled.h"

namespace foveal::openvino {

enum class Status { ok = 0 };

/// As they are numbered from 2025.1 on.
enum class Type {
  boolean = 1,
  f16 = 3,
  f32 = 4,
  f64 = 5,
  i8 = 7,
  i16 = 8,
  i32 = 9,
  i64 = 10,
  u8 = 16,
  u16 = 17
};

struct Version {
  const char* build;
  const char* description;
};

struct StaticShape {
  std::int64_t rank;
  std::int64_t* axes;
};

/// A dynamic one has two bounds, or -1 for both.
struct Dimension {
  std::int64_t least;
  std::int64_t most;
};

struct PartialShape {
  Dimension rank;
  Dimension* axes;
};

enum class Outcome { executed = 2 };

struct Timing {
  Outcome outcome;
  std::int64_t microseconds;
  std::int64_t cpu_microseconds;
  const char* name;
  /// Such as "jit_avx2_f32".
  const char* kernel;
  const char* type;
};

struct Timings {
  Timing* items;
  std::size_t count;
};

/// Cores, models, ports, tensors and requests are opaque pointers. Properties follow as a key and a
/// value each, both text.
struct Api {
  SharedLibrary library;
  FOVEAL_IMPORT(library, ov_get_openvino_version, Status(Version*));
  FOVEAL_IMPORT(library, ov_version_free, void(Version*));
  FOVEAL_IMPORT(library, ov_get_last_err_msg, const char*());
  FOVEAL_IMPORT(library, ov_free, void(const char*));
  FOVEAL_IMPORT(library, ov_core_create, Status(void** core));
  FOVEAL_IMPORT(library, ov_core_set_property, Status(const void* core, const char* device, ...));
  FOVEAL_IMPORT(library, ov_core_get_property,
                Status(const void* core, const char* device, const char* key, char** value));
  FOVEAL_IMPORT(library, ov_core_read_model,
                Status(const void* core, const char* path, const char* weights, void** model));
  FOVEAL_IMPORT(library, ov_core_read_model_from_memory_buffer,
                Status(const void* core, const char*, std::size_t, const void* weights,
                       void** model));
  FOVEAL_IMPORT(library, ov_core_compile_model,
                Status(const void* core, const void* model, const char* device, std::size_t words,
                       void** compiled, ...));
  FOVEAL_IMPORT(library, ov_model_free, void(void*));
  FOVEAL_IMPORT(library, ov_compiled_model_inputs_size, Status(const void*, std::size_t*));
  FOVEAL_IMPORT(library, ov_compiled_model_outputs_size, Status(const void*, std::size_t*));
  FOVEAL_IMPORT(library, ov_compiled_model_input_by_index,
                Status(const void*, std::size_t, void** port));
  FOVEAL_IMPORT(library, ov_compiled_model_output_by_index,
                Status(const void*, std::size_t, void** port));
  FOVEAL_IMPORT(library, ov_compiled_model_get_property,
                Status(const void*, const char* key, char** value));
  FOVEAL_IMPORT(library, ov_compiled_model_create_infer_request,
                Status(const void*, void** request));
  FOVEAL_IMPORT(library, ov_compiled_model_free, void(void*));
  FOVEAL_IMPORT(library, ov_port_get_any_name, Status(const void* port, char** name));
  FOVEAL_IMPORT(library, ov_port_get_element_type, Status(const void* port, Type*));
  FOVEAL_IMPORT(library, ov_port_get_partial_shape, Status(const void* port, PartialShape*));
  FOVEAL_IMPORT(library, ov_partial_shape_free, void(PartialShape*));
  FOVEAL_IMPORT(library, ov_output_const_port_free, void(void*));
  FOVEAL_IMPORT(library, ov_tensor_create_from_host_ptr,
                Status(Type, StaticShape, void* data, void** tensor));
  FOVEAL_IMPORT(library, ov_tensor_get_shape, Status(const void* tensor, StaticShape*));
  FOVEAL_IMPORT(library, ov_tensor_data, Status(const void* tensor, void** data));
  FOVEAL_IMPORT(library, ov_tensor_free, void(void*));
  FOVEAL_IMPORT(library, ov_shape_free, Status(StaticShape*));
  FOVEAL_IMPORT(library, ov_infer_request_set_input_tensor_by_index,
                Status(void* request, std::size_t, const void* tensor));
  FOVEAL_IMPORT(library, ov_infer_request_get_output_tensor_by_index,
                Status(const void* request, std::size_t, void** tensor));
  FOVEAL_IMPORT(library, ov_infer_request_infer, Status(void* request));
  FOVEAL_IMPORT(library, ov_infer_request_start_async, Status(void* request));
  FOVEAL_IMPORT(library, ov_infer_request_wait, Status(void* request));
  FOVEAL_IMPORT(library, ov_infer_request_get_profiling_info,
                Status(const void* request, Timings*));
  FOVEAL_IMPORT(library, ov_profiling_info_list_free, void(Timings*));
  FOVEAL_IMPORT(library, ov_infer_request_free, void(void*));
};

}  // namespace foveal::openvino
