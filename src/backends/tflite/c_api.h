#pragma once

// The part of TensorFlow Lite's C API that Foveal uses. sdk_check.h holds it to the real headers.

#include <array>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

namespace foveal::tflite::c {

using Status = int;
inline constexpr Status kOk = 0;
/// A delegate does not suit the graph, which is left as it was.
inline constexpr Status kUnsuited = 3;
inline constexpr Status kUnresolvedOperators = 7;

inline constexpr int kDelegateOperator = 51;
inline constexpr std::int64_t kAllowDynamicTensors = 1;

struct Model;
struct Options;
struct Interpreter;
struct Tensor;
struct Context;

struct Delegate {
  void* data;
  Status (*prepare)(Context*, Delegate*);
  void* copy_from_handle;
  void* copy_to_handle;
  void* free_handle;
  std::int64_t flags;
  void* opaque_builder;
};

/// The runtime fills it in, and it grows with most releases.
struct XnnpackOptions {
  std::int32_t num_threads;
  alignas(void*) std::array<std::byte, 504> others;
};

/// The runtime calls each of these.
struct Profiler {
  void* data;
  void (*event)(Profiler*, const char*, std::uint64_t);
  void (*operator_event)(Profiler*, const char*, std::int64_t, std::int64_t, std::uint64_t);
  void (*settings)(Profiler*, const char*, const void*);
  std::uint32_t (*begin)(Profiler*, const char* type, std::int64_t, std::int64_t);
  void (*end)(Profiler*, std::uint32_t handle);
  void (*timed)(Profiler*, const char* type, std::uint64_t microseconds, std::int64_t,
                std::int64_t);
};

// The runtime makes all that follow. Each is declared only as far as we read it.

struct IntArray {
  int size;

  [[nodiscard]] std::span<const int> items() const { return {&size + 1, &size + 1 + size}; }
};

struct Node {
  IntArray* inputs;
  IntArray* outputs;
  IntArray* intermediates;
  IntArray* temporaries;
  void* user_data;
  /// DelegateParams, in a node that stands for a partition.
  void* builtin_data;
};

struct DelegateParams {
  Delegate* delegate;
  IntArray* nodes_to_replace;
};

struct Registration {
  void* (*init)(Context*, const char*, std::size_t);
  void (*free)(Context*, void*);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  void* profiling_string;
  std::int32_t builtin_code;
  const char* custom_name;
};

struct Context {
  std::size_t tensors_size;
  Status (*get_execution_plan)(Context*, IntArray**);
  void* tensors;
  void* impl;
  void* resize_tensor;
  void* report_error;
  void* add_tensors;
  Status (*get_node)(Context*, int, Node**, Registration**);
};

using Reporter = void(void* user_data, const char* format, std::va_list);

// What a delegate's library exports.
using CreateDelegate = Delegate*(const char* const* keys, const char* const* values,
                                 std::size_t count, void (*report)(const char*));
using DestroyDelegate = void(Delegate*);

// Each function's name after "TfLite", and its type.
// clang-format off
#define FOVEAL_TFLITE_FUNCTIONS(F)                                                  \
  F(Version, const char*())                                                         \
  F(ModelCreateFromFile, Model*(const char*))                                       \
  F(ModelDelete, void(Model*))                                                      \
  F(InterpreterOptionsCreate, Options*())                                           \
  F(InterpreterOptionsDelete, void(Options*))                                       \
  F(InterpreterOptionsSetNumThreads, void(Options*, std::int32_t))                  \
  F(InterpreterOptionsAddDelegate, void(Options*, Delegate*))                       \
  F(InterpreterOptionsSetErrorReporter, void(Options*, Reporter*, void*))           \
  F(InterpreterCreate, Interpreter*(const Model*, const Options*))                  \
  F(InterpreterDelete, void(Interpreter*))                                          \
  F(InterpreterResizeInputTensor, Status(Interpreter*, std::int32_t, const int*, std::int32_t)) \
  F(InterpreterAllocateTensors, Status(Interpreter*))                               \
  F(InterpreterInvoke, Status(Interpreter*))                                        \
  F(InterpreterGetInputTensor, Tensor*(const Interpreter*, std::int32_t))           \
  F(InterpreterGetOutputTensor, const Tensor*(const Interpreter*, std::int32_t))    \
  F(TensorNumDims, std::int32_t(const Tensor*))                                     \
  F(TensorDim, std::int32_t(const Tensor*, std::int32_t))                           \
  F(TensorData, void*(const Tensor*))

// A build may leave these out.
#define FOVEAL_TFLITE_XNNPACK_FUNCTIONS(F)                                          \
  F(XNNPackDelegateOptionsDefault, XnnpackOptions())                                \
  F(XNNPackDelegateCreate, Delegate*(const XnnpackOptions*))                        \
  F(XNNPackDelegateDelete, void(Delegate*))                                         \
  F(InterpreterModifyGraphWithDelegate, Status(const Interpreter*, Delegate*))
// clang-format on

struct Api {
#define FOVEAL_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name;
  FOVEAL_TFLITE_FUNCTIONS(FOVEAL_DECLARE)
  FOVEAL_TFLITE_XNNPACK_FUNCTIONS(FOVEAL_DECLARE)
#undef FOVEAL_DECLARE
  bool has_xnnpack;
  /// Null in a build that leaves it out.
  void (*set_profiler)(Options*, Profiler*);
};

}  // namespace foveal::tflite::c
