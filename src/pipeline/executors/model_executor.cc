#include "pipeline/executors/model_executor.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "core/fail.h"
#include "ops/cuda/transfer.h"
#include "ops/homography.h"
#include "pipeline/executors/batch_proof.h"
#include "pipeline/executors/image_binder.h"
#include "pipeline/executors/model_runner.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/preprocessing/reading.h"
#include "pipeline/preprocessing/seen.h"

namespace foveal {
namespace {

/// Turns the geometry of a frame's region into that of a frame which is only that region.
Geometry for_tile_alone(Geometry geometry) {
  const Rect tile = geometry.region;
  geometry.frame_to_picture = ops::product(geometry.frame_to_picture, ops::shift(tile.x, tile.y));
  geometry.frame = tile.size();
  geometry.region = {0, 0, tile.width, tile.height};
  return geometry;
}

std::unique_ptr<Session> take_spare_session(const LoadedModel& loaded) {
  const std::scoped_lock lock(loaded.shared->mutex);
  return std::move(loaded.shared->spare_session);
}

class ModelExecutor final : public Executor {
 public:
  explicit ModelExecutor(const LoadedModel& loaded)
      : loaded_(loaded),
        resolved_(loaded.resolved),
        runner_(*loaded.model, resolved_, take_spare_session(loaded)),
        decoder_(resolved_.decoding.make_decoder()),
        decodes_tile_cores_(
            std::ranges::any_of(resolved_.decoding.fields, [this](const FieldInfo& field) {
              return field_named(field.name).decodes_tile_cores(resolved_.decoding.reporting);
            })) {}

  /// Neighbours whose tensors have one size run together.
  std::vector<Result> run(std::span<const FramePart> parts) override {
    const Pinning pinning(resolved_.pinned_cpus);
    std::vector<Result> results(parts.size(), unfilled_result());
    for (std::size_t first = 0, count = 0; first < parts.size(); first += count) {
      const Size tensor = tensor_for(parts[first], resolved_);
      count = 1;
      while (first + count < parts.size() &&
             tensor_for(parts[first + count], resolved_) == tensor) {
        ++count;
      }
      run_together(parts.subspan(first, count), tensor, std::span(results).subspan(first, count));
    }
    return results;
  }

  Result run_tensors(std::span<const NamedTensor> inputs) override {
    Stopwatch stopwatch(spans_);
    Result result = unfilled_result();
    const std::span<const TensorView> outputs = runner_.run_tensors(inputs, stopwatch, result.ms);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      result.outputs.push_back(
          {loaded_.model->info().outputs[i].name, ops::cuda::to_host(outputs[i])});
    }
    result.ms.copy += stopwatch.lap("copy");
    return result;
  }

  std::size_t verified_batch_size() override {
    const std::scoped_lock lock(loaded_.shared->mutex);
    int& size = loaded_.shared->verified_batch;
    size = size > 0 ? size
                    : largest_sound_batch(runner_, image_input(loaded_.model->info()),
                                          resolved_.run.batch);
    return size;
  }

  void warm_up() {
    if ((resolved_.preprocess.size == Size{} && !resolved_.baked.frame) || runner_.awaits_shape()) {
      return;
    }
    for (int i = 0; i < resolved_.run.warmup; ++i) {
      const std::span<const TensorView> outputs = runner_.run_test_frames(kBlankFrame);
      try {
        decode_blank(outputs);
        decodes_blank_ = true;
      } catch (const Error& error) {
        // A model that divides by its input's variance gives NaN here, and only here.
        if (error.code() != ErrorCode::runtime_failed) {
          throw;
        }
      }
    }
  }

  void check_health() override {
    runner_.check_binders();
    if (decodes_blank_) {
      decode_blank(runner_.run_test_frames(kBlankFrame));
    } else if (!runner_.awaits_shape()) {
      runner_.run_known_input();
    }
  }

  [[nodiscard]] bool decodes_blank() const override { return decodes_blank_; }
  [[nodiscard]] std::uint64_t heartbeat() const override { return runner_.session().heartbeat(); }
  void trace(std::vector<Span>* spans) override { spans_ = spans; }
  std::vector<PlacedNode> operator_times() override {
    return runner_.session().unwatched().operator_times();
  }

 private:
  [[nodiscard]] Result unfilled_result() const {
    return {.backend = loaded_.model->backend(),
            .device = loaded_.model->device(),
            .fallback = loaded_.fallback};
  }

  void run_together(std::span<const FramePart> parts, Size tensor, std::span<Result> results) {
    Stopwatch stopwatch(spans_);
    const std::span<const TensorView> outputs =
        runner_.run(parts, tensor, results, stopwatch, spans_ != nullptr);
    const double run_ms = stopwatch.lap("infer");
    for (std::size_t row = 0; row < parts.size(); ++row) {
      Result& result = results[row];
      result.ms.copy = runner_.session().unwatched().copy_ms() / parts.size();
      result.ms.infer = run_ms / parts.size() - result.ms.copy;
      decode(parts[row], runner_.row_of(outputs, row), runner_.geometries()[row], result);
      result.ms.decode = stopwatch.lap("decode");
    }
  }

  void decode(const FramePart& part, std::span<const TensorView> outputs, Geometry geometry,
              Result& result) {
    result.fields = resolved_.decoding.fields;
    result.size = part.full_size;
    if (part.tile_core) {
      geometry = for_tile_alone(geometry);
      geometry.region = decodes_tile_cores_ ? *part.tile_core : geometry.region;
    } else if (part.turned) {
      if (const std::optional seen = part_seen(geometry)) {
        result.seen = ops::around_corners(part.turned->to_frame(), *seen);
      }
      geometry = part.turned->in_frame(geometry, part.full_size);
    } else {
      geometry = at_full_size(geometry, part.full_size);
      result.seen = part_seen(geometry);
    }
    decoder_->decode(outputs, geometry, result);
  }

  void decode_blank(std::span<const TensorView> outputs) {
    Result unused;
    decoder_->decode(runner_.row_of(outputs, 0), runner_.geometries().front(), unused);
  }

  const LoadedModel& loaded_;
  const Resolved& resolved_;
  ModelRunner runner_;
  std::unique_ptr<Decoder> decoder_;
  bool decodes_tile_cores_;
  bool decodes_blank_ = false;
  std::vector<Span>* spans_ = nullptr;
};

}  // namespace

std::unique_ptr<Executor> make_model_executor(const LoadedModel& loaded, bool warms_up) {
  if (const std::int64_t batch = fixed_batch(image_input(loaded.model->info())).value_or(1);
      batch > 1 && loaded.resolved.run.batch == 1) {
    warn_once("batch " + loaded.resolved.model.string(),
              fmt::format("the model's batch is fixed at {0}, so each frame costs {0}; export it "
                          "with a batch of 1, or set run.batch",
                          batch));
  }
  auto executor = std::make_unique<ModelExecutor>(loaded);
  if (warms_up) {
    executor->warm_up();
  }
  return executor;
}

}  // namespace foveal
