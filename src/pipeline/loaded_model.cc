#include "pipeline/loaded_model.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "io/labels.h"
#include "ops/cuda/transfer.h"
#include "ops/excerpt.h"
#include "ops/fit.h"
#include "pipeline/cascade/links.h"
#include "pipeline/executors/model_runner.h"
#include "pipeline/executors/picture.h"
#include "pipeline/loading/no_model.h"
#include "pipeline/loading/threads.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/preprocessing/reading.h"
#include "pipeline/preprocessing/resolve.h"
#include "pipeline/preprocessing/tiling.h"
#include "pipeline/stages/stages.h"

namespace foveal {
namespace {

/// Runs made-up frames through a model, in a session that the first executor can then have.
class Prober {
 public:
  Prober(const Model& model, Resolved so_far) : model_(model), on_cpu_(std::move(so_far)) {
    on_cpu_.preprocess.device = {};
  }

  Probe run(unsigned number) {
    ModelRunner& runner = runner_ ? *runner_ : runner_.emplace(model_, on_cpu_, nullptr);
    try {
      const auto outputs = runner.row_of(runner.run_test_frames({&number, 1}), 0);
      Probe probe{runner.geometries().front().tensor};
      for (const TensorView& output : outputs) {
        probe.outputs.push_back(ops::cuda::to_host(output));
      }
      return probe;
    } catch (const Error&) {
      runner_.reset();
      throw;
    }
  }

  std::vector<Tensor> run(const ImageView& picture, Size frame) {
    return run_picture(runner_ ? *runner_ : runner_.emplace(model_, on_cpu_, nullptr), on_cpu_,
                       picture, frame);
  }

  std::unique_ptr<Session> release_session() {
    return runner_ ? runner_->release_session() : nullptr;
  }

 private:
  const Model& model_;
  Resolved on_cpu_;
  std::optional<ModelRunner> runner_;
};

bool keeps_outputs_on_device(const OpenModel& opened) {
  const std::vector stages = resolve_stages(opened.entries, opened.run);
  return (stages.empty() ? opened.run : stages.back().run).cuda.keep_outputs;
}

Decoding resolve_decoding(const OpenModel& opened, const Settings& settings, const Resolved& so_far,
                          const Purpose& purpose, Prober& prober) {
  const ModelSource& source = *opened.source;
  const PreprocessOptions& preprocess = so_far.preprocess;
  const bool states_channels = settings.preprocess.states_any(settings.preprocess.channels);
  const auto is_told = [&](InputSource::From from) {
    return std::ranges::any_of(so_far.further_inputs, [=](const FurtherInput& input) {
      return input.source.from == from;
    });
  };
  return settle_decoding(
      opened.entries, resolve_labels(settings.model, source.info()),
      {.model = source.info(),
       .format = source.format(),
       .input = ops::follows_frame(preprocess.fit) ? Size{} : preprocess.size,
       .assumes_bgr =
           preprocess.channels == Channels::bgr && !so_far.baked.frame && !states_channels,
       .is_judged = purpose.is_judged,
       .limits_scores = purpose.limits_scores,
       .allows_coarse_scores = purpose.allows_coarse_scores,
       .keeps_outputs = keeps_outputs_on_device(opened),
       .told = {is_told(InputSource::From::frame_size), is_told(InputSource::From::scale)},
       .origin = [&](std::size_t output) { return source.origin(output); },
       .is_origin_borrowed = source.is_borrowed(),
       .run_probe = [&](int number) { return prober.run(number); },
       .area_in = [&](Size frame) { return picture_area(so_far, frame).size(); },
       .run_picture = [&](const ImageView& picture,
                          Size frame) { return prober.run(picture, frame); },
       .threads = threads_for_frame(so_far.run)});
}

void limit_batch_to_inputs(const ModelInfo& model, Resolved& resolved) {
  const Shape& image = model.inputs[image_index(model)].shape;
  const std::int64_t batch = image.size() == 4 ? image[0] : 1;
  for (const FurtherInput& input : resolved.further_inputs) {
    if (input.serves_batch(batch)) {
      continue;
    }
    if (batch > 1) {
      fail(ErrorCode::bad_recipe,
           "the model's input '{}' has no values for each frame of its batch of {}; export it with "
           "a batch of 1",
           input.info.name, batch);
    }
    if (std::exchange(resolved.run.batch, 1) > 1) {
      warn(fmt::format(
          "batching is turned off, because the model's input '{}' has no axis for the batch",
          input.info.name));
    }
  }
}

/// Crops whose tensors have one size go together, if the model takes any batch.
int usual_batch_of_crops(const ModelInfo& model, const PreprocessOptions& options) {
  constexpr int kUsual = 8;
  const bool has_one_size = !ops::follows_frame(options.fit) && options.stride == 0;
  return has_one_size ? static_cast<int>(fixed_batch(image_input(model)).value_or(kUsual)) : 1;
}

}  // namespace

LoadedModel resolve_model(const OpenModel& opened, const Purpose& purpose, LaterModels later) {
  const Settings settings = read_settings(opened.entries);
  const ModelInfo& info = opened.model->info();
  Resolved resolved;
  resolved.model = settings.model.path;
  resolved.reduce = settings.input.reduce;
  resolved.run = opened.run;
  resolved.pinned_cpus = opened.pinned_cpus;
  resolved.reading.options = settings.read_options(purpose.is_judged);
  if (!has_model(*opened.model)) {
    resolved.preprocess = {.fit = Fit::none, .region = settings.preprocess.region};
    link_later(opened.entries, {}, resolved);
    return {opened.entries, opened.model, opened.fallback, std::move(resolved)};
  }
  resolved.preprocess = resolve_preprocess(opened.entries, &info);
  resolved.baked = resolve_baked(opened.entries, info);
  resolved.further_inputs = resolve_further_inputs(opened.entries, info);
  resolved.preprocess.device = place_preprocessing(
      settings, resolved.preprocess, resolved.baked.frame.has_value(), opened.model->device());
  resolved.reading.choose_reduction = reduction_for(resolved.preprocess, resolved.reduce);
  // As stated, for the probes.
  resolved.tile = settings.tile;

  Prober prober(*opened.model, resolved);
  resolved.decoding = resolve_decoding(opened, settings, resolved, purpose, prober);
  if (purpose.takes_crops && find_entry(opened.entries, "run.batch") == nullptr &&
      !resolved.decoding.mixes_batch && resolved.further_inputs.empty() &&
      !resolved.run.cuda.graph && resolved.run.providers.empty()) {
    resolved.run.batch = usual_batch_of_crops(info, resolved.preprocess);
  }
  if (resolved.decoding.mixes_batch && std::exchange(resolved.run.batch, 1) > 1) {
    warn("batching is turned off, because the model's list of boxes has no axis for the batch");
  }
  limit_batch_to_inputs(info, resolved);
  resolved.tile = resolve_tiles(settings.tile, resolved);
  if (ops::takes_excerpts(resolved.preprocess) && !resolved.tile.enabled && !resolved.baked.frame) {
    resolved.reading.excerpt_for = std::make_shared<PreprocessOptions>(resolved.preprocess);
  }

  link_later(opened.entries, later, resolved);
  LoadedModel loaded{opened.entries, opened.model, opened.fallback, std::move(resolved),
                     std::move(later)};
  loaded.shared->spare_session = prober.release_session();
  return loaded;
}

std::vector<std::string> resolve_labels(const ModelSettings& settings, const ModelInfo& model) {
  if (!settings.labels_file.empty()) {
    return read_labels(settings.labels_file);
  }
  if (!settings.labels.empty()) {
    return settings.labels;
  }
  for (const char* key : {"names", "id2label", "labels", "classes"}) {
    if (const auto found = model.metadata.find(key); found != model.metadata.end()) {
      return parse_labels(found->second,
                          fmt::format("{} (metadata '{}')", settings.path.string(), key));
    }
  }
  return {};
}

}  // namespace foveal
