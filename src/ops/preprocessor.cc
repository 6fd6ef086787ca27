#include <algorithm>

#include "core/fail.h"
#include "core/formats.h"
#include "core/lru_cache.h"
#include "core/threads.h"
#include "foveal/preprocess.h"
#include "foveal/simd.h"
#include "ops/cpu/fused.h"
#include "ops/device/preprocessor.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "ops/reference.h"
#include "ops/steps.h"

namespace foveal {

using ops::Piece;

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

  State(PreprocessOptions chosen, int count)
      : options(std::move(chosen)), threads(count), boxes(options, count) {}

  PreprocessOptions options;
  int threads;
  /// Enough for a few cameras that take turns, while a folder of ever new sizes costs no memory.
  LruCache<Prepared, 4> plans;
  ops::BoxKernel boxes;

  std::unique_ptr<ops::device::Queue> queue;
  std::optional<ops::device::Preprocessor> on_device;

  void run(std::span<const Piece> pieces, const TensorView& out, std::span<Geometry> geometries) {
    if (on_device) {
      Stopwatch unused;
      on_device->run(pieces, out, geometries, unused);
      return;
    }
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const auto& [frame, region] = pieces[i];
      if (region != options.region && boxes.applies()) {
        geometries[i] = boxes.run(pieces[i], out, i, std::ssize(pieces));
        continue;
      }
      validate(frame);
      ops::require_supported(options, frame);
      const Prepared& prepared = plans.get({frame, region, simd_target()}, options, threads);
      const ops::TensorRows rows = ops::rows_of(out, i, std::ssize(pieces), prepared.plan);
      prepared.kernel->run(prepared.steps ? prepared.steps->run(frame) : frame, rows);
      geometries[i] = prepared.geometry;
    }
  }

  std::vector<Geometry> run(std::span<const Piece> pieces, const TensorView& out) {
    std::vector<Geometry> geometries(pieces.size());
    run(pieces, out, geometries);
    return geometries;
  }
};

Preprocessor::Preprocessor(const PreprocessOptions& options, int threads)
    : state_(std::make_unique<State>(options, resolve_threads(threads))) {
  ops::validate(options);
  std::ranges::for_each(options.steps, ops::validate_step);
  if (options.device.kind != Device::Kind::cpu) {
    ops::device::require_kernels(options);
    state_->queue = ops::device::open_queue(options.device);
    state_->on_device.emplace(options, *state_->queue);
  }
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
  const Piece piece{frame, state_->options.region};
  Geometry geometry;
  state_->run({&piece, 1}, out, {&geometry, 1});
  return geometry;
}

std::vector<Geometry> Preprocessor::run(std::span<const ImageView> frames, const TensorView& out) {
  std::vector<Piece> pieces;
  for (const ImageView& frame : frames) {
    pieces.push_back({frame, state_->options.region});
  }
  return state_->run(pieces, out);
}

std::vector<Geometry> Preprocessor::run(const ImageView& frame, std::span<const Box> boxes,
                                        const TensorView& out) {
  validate(frame, state_->options.device);
  std::vector<Piece> pieces;
  for (const Box& box : boxes) {
    pieces.push_back({frame, ops::region_around(box, frame.size())});
  }
  return state_->run(pieces, out);
}

Tensor Preprocessor::run(const ImageView& frame) {
  Tensor tensor(state_->options.dtype, shape(frame.size()));
  run(frame, tensor);
  return tensor;
}

}  // namespace foveal
