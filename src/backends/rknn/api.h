#pragma once

// The part of librknnrt's binary interface that Foveal uses. sdk_check.cc compares it with an SDK.

#include <array>
#include <cstdint>

#include "backends/compiled.h"

namespace foveal::rknn {

/// A context: as wide as a pointer.
using Handle = std::uintptr_t;

enum class Status {
  ok = 0,
  failed = -1,
  timeout = -2,
  no_device = -3,
  no_memory = -4,
  bad_parameter = -5,
  bad_model = -6,
  driver_mismatch = -10,
  wrong_chip = -13,
};

inline constexpr std::uint32_t kTimeLayers = 0x8;
/// Without it, the runtime renices the whole process to -19.
inline constexpr std::uint32_t kKeepPriority = 0x2000;

/// Other masks have a bit for each core.
inline constexpr int kAnyCore = 0;

enum class Query {
  counts = 0,
  input = 1,
  output = 2,
  layer_table = 3,
  native_input = 8,
  native_output = 9,
};

enum class Format { nchw, nhwc, nc1hwc2, undefined };
enum class Type { f32, f16, i8, u8, i16, u16, i32, u32, i64, boolean };
enum class Scheme { none, fixed_point, affine };

struct Counts {
  std::uint32_t inputs;
  std::uint32_t outputs;
};

struct Attributes {
  std::uint32_t index;
  std::uint32_t rank;
  std::array<std::uint32_t, 16> axes;
  std::array<char, 256> name;
  std::uint32_t elements;
  std::uint32_t bytes;
  Format format;
  Type type;
  Scheme scheme;
  std::int8_t fraction_bits;
  std::int32_t zero_point;
  float scale;
  /// In pixels. 0 stands for the width.
  std::uint32_t row_stride;
  std::uint32_t padded_bytes;
  /// The buffer bypasses the model's own normalisation and quantisation.
  std::uint8_t pass_through;
  std::uint32_t padded_rows;
};

/// Memory that both the CPU and the NPU reach.
struct Buffer {
  void* data;
  std::uint64_t physical_address;
  std::int32_t descriptor;
  std::int32_t offset;
  std::uint32_t bytes;
  std::uint32_t flags;
  void* internal;
};

struct CopiedInput {
  std::uint32_t index;
  void* data;
  std::uint32_t bytes;
  std::uint8_t pass_through;
  Type type;
  Format format;
};

struct CopiedOutput {
  std::uint8_t as_floats;
  std::uint8_t is_callers;
  std::uint32_t index;
  void* data;
  std::uint32_t bytes;
};

struct Text {
  const char* data;
  std::uint64_t size;
};

struct Api {
  SharedLibrary library;
  /// With a size of 0, the model is a path.
  FOVEAL_IMPORT(library, rknn_init,
                Status(Handle*, void* model, std::uint32_t size, std::uint32_t flags,
                       void* extension));
  FOVEAL_IMPORT(library, rknn_dup_context, Status(Handle* from, Handle* to));
  FOVEAL_IMPORT(library, rknn_destroy, Status(Handle));
  FOVEAL_IMPORT(library, rknn_query, Status(Handle, Query, void* answer, std::uint32_t size));
  FOVEAL_IMPORT(library, rknn_set_core_mask, Status(Handle, int mask));
  FOVEAL_IMPORT(library, rknn_create_mem, Buffer*(Handle, std::uint32_t size));
  FOVEAL_IMPORT(library, rknn_destroy_mem, Status(Handle, Buffer*));
  FOVEAL_IMPORT(library, rknn_set_io_mem, Status(Handle, Buffer*, Attributes*));
  FOVEAL_IMPORT(library, rknn_run, Status(Handle, void* extension));
  FOVEAL_IMPORT(library, rknn_inputs_set, Status(Handle, std::uint32_t count, CopiedInput*));
  FOVEAL_IMPORT(library, rknn_outputs_get,
                Status(Handle, std::uint32_t count, CopiedOutput*, void*));
  FOVEAL_IMPORT(library, rknn_outputs_release, Status(Handle, std::uint32_t count, CopiedOutput*));
};

}  // namespace foveal::rknn
