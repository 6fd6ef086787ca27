#include <algorithm>

#include "core/fail.h"
#include "core/formats.h"
#include "core/recent.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "foveal/preprocess.h"
#include "foveal/simd.h"
#include "ops/cpu/fused.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "ops/reference.h"
#include "ops/steps.h"

namespace foveal {
namespace {

/// Image `index` of a batch of `count`.
ops::TensorRows rows_of(const TensorView& out, std::int64_t index, std::int64_t count,
                        const ops::Plan& plan) {
  std::array shape = ops::shape_for(plan.options, plan.geometry.tensor);
  shape[0] = count;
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
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] > 1) {
      const std::int64_t stride = out.strides[axis];
      require(axis > row_axis ? stride == least : stride >= least && stride % element == 0,
              "axis {} of the output has a stride of {} bytes, where it needs {}; only rows and "
              "planes may be padded",
              axis, stride, least);
      least = stride * shape[axis];
    }
  }
  return {.data = static_cast<std::uint8_t*>(out.data) + index * out.strides[0],
          .channel_stride = planar ? out.strides[1] : element,
          .row_stride = out.strides[row_axis],
          .pixel_stride = planar ? element : element * plan.channels()};
}

}  // namespace

struct Preprocessor::State {
  /// A plan, made ready for one SIMD target.
  struct Prepared {
    struct Key {
      ImageSpec frame;
      Rect region;
      std::string_view target;

      bool operator==(const Key&) const = default;
    };

    Prepared(const Key& key, const PreprocessOptions& options, int threads)
        : geometry(ops::fit_frame(options, key.frame.size(), key.region)),
          steps(options.steps.empty() ? nullptr
                                      : std::make_unique<ops::StepRunner>(
                                            options, key.frame, geometry.region, threads)),
          plan(steps ? ops::Plan(ops::after_steps(options), steps->output(), {})
                     : ops::Plan(options, key.frame, key.region)),
          kernel(key.target == "reference" ? ops::make_reference_kernel(plan)
                                           : ops::make_cpu_kernel(plan, threads)) {}

    Geometry geometry;
    std::unique_ptr<ops::StepRunner> steps;
    ops::Plan plan;
    std::unique_ptr<ops::Kernel> kernel;
  };

  State(PreprocessOptions chosen, int count) : options(std::move(chosen)), threads(count) {}

  PreprocessOptions options;
  int threads;
  /// Enough for a few cameras that take turns, while a folder of ever new sizes costs no memory.
  Recent<Prepared, 4> plans;

  Geometry run(const ImageView& frame, Rect region, const TensorView& out, std::int64_t index,
               std::int64_t count) {
    ops::require_supported(options, frame);
    const Prepared& prepared = plans.get({frame, region, simd_target()}, options, threads);
    const ops::TensorRows rows = rows_of(out, index, count, prepared.plan);
    prepared.kernel->run(prepared.steps ? prepared.steps->run(frame) : frame, rows);
    return prepared.geometry;
  }
};

Preprocessor::Preprocessor(const PreprocessOptions& options, int threads)
    : state_(std::make_unique<State>(options, resolve_threads(threads))) {
  ops::validate(options);
  std::ranges::for_each(options.steps, ops::validate_step);
}

Preprocessor::Preprocessor(Preprocessor&&) noexcept = default;
Preprocessor& Preprocessor::operator=(Preprocessor&&) noexcept = default;
Preprocessor::~Preprocessor() = default;

Geometry Preprocessor::geometry(Size frame) const {
  return ops::fit_frame(state_->options, frame, state_->options.region);
}

Shape Preprocessor::shape(Size frame) const {
  const std::array shape = ops::shape_for(state_->options, geometry(frame).tensor);
  return {shape.begin(), shape.end()};
}

Geometry Preprocessor::run(const ImageView& frame, const TensorView& out) {
  validate(frame);
  return state_->run(frame, state_->options.region, out, 0, 1);
}

std::vector<Geometry> Preprocessor::run(const ImageView& frame, std::span<const Box> boxes,
                                        const TensorView& out) {
  validate(frame);
  std::vector<Geometry> geometries(boxes.size());
  for (std::int64_t i = 0; i < std::ssize(boxes); ++i) {
    geometries[i] =
        state_->run(frame, ops::region_around(boxes[i], frame.size()), out, i, std::ssize(boxes));
  }
  return geometries;
}

Tensor Preprocessor::run(const ImageView& frame) {
  Tensor tensor(state_->options.dtype, shape(frame.size()));
  run(frame, tensor);
  return tensor;
}

}  // namespace foveal
