#pragma once

// The C API alone: the C++ wrapper keeps a global that would clash with a host program's own use
// of ONNX Runtime.
#include <onnxruntime_c_api.h>

#include <memory>
#include <string>

#include "backends/backend.h"
#include "foveal/error.h"

namespace foveal::onnxruntime {

/// The process's one copy of ONNX Runtime.
struct Runtime {
  SharedLibrary library;
  /// The minor version that `api` was asked for. What came later is not in its table.
  int api_version;
  const OrtApi* api;
  OrtEnv* env;
  OrtAllocator* allocator;
  std::string version;
};

const Backend& backend();
const LibrarySpec& library_spec();

/// The first copy of the library that has this file next to it, or nothing.
std::string find_copy_with(std::string_view beside);

/// Loads it on first use: that copy if there is one, and otherwise the first.
const Runtime& runtime(std::string_view beside = {});

/// Collects what the runtime logs on this thread while it lives. All else is dropped: it would
/// repeat the errors that we report, among notes on every unused weight.
struct LogCapture {
  LogCapture();
  LogCapture(const LogCapture&) = delete;
  LogCapture& operator=(const LogCapture&) = delete;
  ~LogCapture();

  std::vector<std::string> lines;
};

inline const OrtApi& api() { return *runtime().api; }

/// Throws the runtime's message unless `status` is success.
void check(OrtStatus* status, ErrorCode code = ErrorCode::runtime_failed);

struct Release {
  void operator()(OrtIoBinding* object) const { api().ReleaseIoBinding(object); }
  void operator()(OrtMemoryInfo* object) const { api().ReleaseMemoryInfo(object); }
  void operator()(OrtModelMetadata* object) const { api().ReleaseModelMetadata(object); }
  void operator()(OrtSession* object) const { api().ReleaseSession(object); }
  void operator()(OrtSessionOptions* object) const { api().ReleaseSessionOptions(object); }
  void operator()(OrtTypeInfo* object) const { api().ReleaseTypeInfo(object); }
  void operator()(OrtValue* object) const { api().ReleaseValue(object); }
  void operator()(OrtTensorTypeAndShapeInfo* object) const {
    api().ReleaseTensorTypeAndShapeInfo(object);
  }
  /// Text and lists from the runtime's allocator.
  void operator()(void* memory) const { runtime().allocator->Free(runtime().allocator, memory); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

/// Calls a function whose last parameter receives a T, and returns that.
template <class T, class Function, class... Args>
T get(Function function, Args... args) {
  T result{};
  check(function(args..., &result));
  return result;
}

/// As `get`, for an object that the caller must release.
template <class T, class Function, class... Args>
Owned<T> create(Function function, Args... args) {
  return Owned<T>(get<T*>(function, args...));
}

/// Fills in the type and the shape. Throws `bad_model` for a type that Foveal cannot hold.
void read_type(const OrtTensorTypeAndShapeInfo* from, TensorInfo& to);

/// As if it were in the host's memory.
TensorView view_of(OrtValue* value);

/// A value that uses a dense tensor's memory, which is at `place`.
Owned<OrtValue> value_over(const TensorView& tensor, const OrtMemoryInfo* place);

}  // namespace foveal::onnxruntime
