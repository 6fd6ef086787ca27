#include <algorithm>
#include <list>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "foveal/preprocess.h"
#include "foveal/simd.h"
#include "ops/cpu/fused.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "ops/reference.h"

namespace foveal {
namespace {

/// Enough for a few cameras that take turns, while a folder of ever new sizes costs no memory.
constexpr std::size_t kPlansKept = 4;

struct Prepared {
  Prepared(const PreprocessOptions& options, const ImageSpec& frame, std::string_view chosen,
           int threads)
      : plan(options, frame),
        target(chosen),
        kernel(target == "reference" ? ops::make_reference_kernel(plan)
                                     : ops::make_cpu_kernel(plan, threads)) {}

  ops::Plan plan;
  std::string_view target;
  std::unique_ptr<ops::Kernel> kernel;
};

std::array<std::int64_t, 4> shape_for(const PreprocessOptions& options, Size tensor) {
  const int channels = options.channels == Channels::gray ? 1 : 3;
  if (options.layout == Layout::nchw) {
    return {1, channels, tensor.height, tensor.width};
  }
  return {1, tensor.height, tensor.width, channels};
}

ops::TensorRows rows_of(const TensorView& out, const ops::Plan& plan) {
  const std::array shape = shape_for(plan.options, plan.geometry.tensor);
  if (!std::ranges::equal(out.shape, shape) || out.dtype != plan.options.dtype) {
    fail(ErrorCode::bad_argument, "the output is {} {}, but this frame gives {} {}",
         name(out.dtype), describe(out.shape), name(plan.options.dtype),
         describe(Shape(shape.begin(), shape.end())));
  }
  require(out.data != nullptr, "the output has no data");
  require(out.memory != Memory::cuda, "the CPU cannot write to an output in CUDA memory");
  require(out.strides.size() == shape.size(), "the output has {} strides for its 4 axes",
          out.strides.size());

  const auto element = static_cast<std::int64_t>(size_of(out.dtype));
  require(reinterpret_cast<std::uintptr_t>(out.data) % element == 0,
          "the address of {} elements must be a multiple of {}", name(out.dtype), element);
  const bool planar = plan.options.layout == Layout::nchw;
  const std::size_t row_axis = planar ? 2 : 1;
  std::int64_t least = element;
  for (std::size_t axis = 3; axis >= 1; --axis) {
    if (shape[axis] > 1) {
      const std::int64_t stride = out.strides[axis];
      require(axis > row_axis ? stride == least : stride >= least && stride % element == 0,
              "axis {} of the output has a stride of {} bytes, where it needs {}; only rows and "
              "planes may be padded",
              axis, stride, least);
      least = stride * shape[axis];
    }
  }
  return {.data = static_cast<std::uint8_t*>(out.data),
          .channel_stride = planar ? out.strides[1] : element,
          .row_stride = out.strides[row_axis],
          .pixel_stride = planar ? element : element * plan.channels()};
}

}  // namespace

struct Preprocessor::State {
  PreprocessOptions options;
  int threads;
  /// The latest first.
  std::list<Prepared> plans;

  Prepared& prepared_for(const ImageSpec& frame) {
    const std::string_view target = simd_target();
    const auto found = std::ranges::find_if(plans, [&](const Prepared& prepared) {
      return prepared.plan.frame == frame && prepared.target == target;
    });
    if (found != plans.end()) {
      plans.splice(plans.begin(), plans, found);
      return plans.front();
    }
    if (plans.size() == kPlansKept) {
      plans.pop_back();
    }
    return plans.emplace_front(options, frame, target, threads);
  }
};

Preprocessor::Preprocessor(const PreprocessOptions& options, int threads)
    : state_(std::make_unique<State>(State{options, resolve_threads(threads)})) {
  ops::validate(options);
}

Preprocessor::Preprocessor(Preprocessor&&) noexcept = default;
Preprocessor& Preprocessor::operator=(Preprocessor&&) noexcept = default;
Preprocessor::~Preprocessor() = default;

Geometry Preprocessor::geometry(Size frame) const { return ops::fit_frame(state_->options, frame); }

Shape Preprocessor::shape(Size frame) const {
  const std::array shape = shape_for(state_->options, geometry(frame).tensor);
  return {shape.begin(), shape.end()};
}

Geometry Preprocessor::run(const ImageView& frame, const TensorView& out) {
  validate(frame);
  const Prepared& prepared = state_->prepared_for(frame);
  prepared.kernel->run(frame, rows_of(out, prepared.plan));
  return prepared.plan.geometry;
}

Tensor Preprocessor::run(const ImageView& frame) {
  Tensor tensor(state_->options.dtype, shape(frame.size()));
  run(frame, tensor);
  return tensor;
}

}  // namespace foveal
