#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ops/cpu/writer.h"
#include "ops/plan.h"

namespace foveal::ops {

/// The single pass, with the chosen SIMD target, on up to `threads` threads. `plan` must outlive
/// it.
std::unique_ptr<Kernel> make_cpu_kernel(const Plan& plan, int threads);

/// The same pass for regions that come once, such as a detector's boxes. What does not depend on
/// the region is made once, and the rest lies in an arena, so a new region allocates nothing.
class BoxKernel {
 public:
  BoxKernel(PreprocessOptions options, int threads)
      : options_(std::move(options)), threads_(threads) {}

  /// Steps keep whole images, and the reference is no single pass.
  [[nodiscard]] bool applies() const;

  /// Fills image `index` of the `count` in `out`.
  Geometry run(const Piece& piece, const TensorView& out, std::int64_t index = 0,
               std::int64_t count = 1);

 private:
  PreprocessOptions options_;
  int threads_;
  /// The widest so far, with a writer for each thread, on that SIMD target.
  std::unique_ptr<const Plan> widest_;
  std::vector<std::unique_ptr<TensorWriter>> writers_;
  std::string_view target_;
  TableArena arena_;
};

}  // namespace foveal::ops
