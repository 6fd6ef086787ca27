#pragma once

// NVIDIA's driver, which is loaded on first use, and its GPUs.

#include <memory>
#include <string>
#include <string_view>

#include "core/shared_library.h"
#include "ops/cuda/api.h"

namespace foveal::ops::cuda {

struct Driver : Api {
  SharedLibrary library;
  /// The newest CUDA that it runs, such as 12080 for 12.8.
  int version = 0;
};

/// No library is `runtime_missing`, and one that finds no GPU `device_missing`.
const Driver& driver();

/// CUDA's own name and text for a status.
std::string explain(Status status);

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// Memory that frees itself.
using OwnedMemory = std::shared_ptr<std::uint8_t>;

/// One GPU with its primary context, which ONNX Runtime and PyTorch use too. It is never released.
class Gpu {
 public:
  static int count();
  /// Throws `device_missing` if there is no such one.
  static const Gpu& at(int index);
  /// Throws `bad_argument` unless CUDA knows the address.
  static const Gpu& holding(const void* address);

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] const std::string& model() const { return model_; }
  /// Such as 86 for compute capability 8.6.
  [[nodiscard]] int capability() const { return capability_; }

  /// Throws `runtime_failed` unless the status is success. `doing` follows "failed to".
  void check(Status status, std::string_view doing) const;

  /// Throws `bad_argument` unless the bytes lie in one allocation that this GPU can use. Returns
  /// how many it is known to have from `address` on.
  std::size_t require_reach(const void* address, std::size_t size) const;

  [[nodiscard]] OwnedMemory allocate(std::size_t size) const;
  /// Host memory that copies reach without the CPU.
  [[nodiscard]] OwnedMemory allocate_pinned(std::size_t size) const;

  /// For destructors. What fails there is a lost device, which its users have been told of, or a
  /// driver that has shut down before them.
  template <class Function, class Object>
  void release(Function* Api::* function, Object object) const noexcept {
    if (api_.cuCtxPushCurrent_v2(context_) == kSuccess) {
      int mode = kRelaxedCapture;
      api_.cuThreadExchangeStreamCaptureMode(&mode);
      (api_.*function)(object);
      leave(mode);
    }
  }

  /// Makes the GPU this thread's while it lives, and then gives the thread its own back. Calls
  /// under it do not spoil a graph that another thread is capturing.
  class Current {
   public:
    explicit Current(const Gpu& gpu);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() { gpu_.leave(capture_mode_); }

    const Api* operator->() const { return &gpu_.api_; }

   private:
    const Gpu& gpu_;
    int capture_mode_ = kRelaxedCapture;
  };

 private:
  explicit Gpu(int index);
  void leave(int capture_mode) const noexcept;

  const Api& api_;
  int index_;
  std::string model_;
  int capability_ = 0;
  Handle context_ = nullptr;
};

}  // namespace foveal::ops::cuda
