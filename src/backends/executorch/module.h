#pragma once

// ExecuTorch has only a C++ interface, which changes with each minor release. A module that is
// built for one release hides it behind these. No exception or owned memory crosses them, since
// the two sides may have different C++ libraries.

#include <cstdint>
#include <optional>
#include <span>

#include "foveal/tensor.h"

namespace foveal::executorch {

enum class Failure { none, bad_program, no_method, not_linked, other };

struct Status {
  Failure failure = Failure::none;
  /// The runtime's words. They last until this thread's next call.
  const char* message = "";
};

struct Array {
  /// Unset for what is no tensor, or has a type that Foveal cannot hold.
  std::optional<DType> dtype;
  std::span<const std::int32_t> sizes;
  /// The axes as memory nests them, outermost first.
  std::span<const std::uint8_t> order;
  void* data = nullptr;
};

/// One method of a program, for one thread at a time.
class Runner {
 public:
  Runner() = default;
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  virtual ~Runner() = default;

  /// Reads the program. All below need it.
  virtual Status open() = 0;
  /// Another that is open, shares the program, and must not outlive this one.
  [[nodiscard]] virtual Runner* share() const = 0;

  /// Without data, and with the upper bound of a dynamic axis.
  [[nodiscard]] virtual std::span<const Array> inputs() const = 0;
  [[nodiscard]] virtual std::span<const Array> outputs() const = 0;
  /// A delegate that the method needs and the runtime lacks, or null.
  [[nodiscard]] virtual const char* missing_delegate() const = 0;

  /// Readies the method to read these buffers, one for each input.
  virtual Status prepare(std::span<void* const> buffers) = 0;
  /// Gives `outputs` their data and their real sizes.
  virtual Status run() = 0;
};

/// What the module's one function, foveal_executorch_module, returns.
struct Module {
  /// Without `uses_pool`, the method computes on its caller's thread alone.
  Runner* (*create)(const char* path, const char* method, bool uses_pool);
  /// Returns the size of the process's one pool, after setting it unless `threads` is 0.
  int (*size_pool)(int threads);
  /// Turns what the runtime logs during these calls into the messages of their failures.
  void (*capture_log)();
};

}  // namespace foveal::executorch
