#include "line/loaded_recipe.h"

namespace foveal {
namespace {

Purpose purpose_for(const Entries& entries, bool diagnoses) {
  Purpose purpose = purpose_of(read_verdict(entries));
  purpose.allows_coarse_scores = diagnoses;
  return purpose;
}

}  // namespace

LoadedRecipe::LoadedRecipe(const OpenModel& opened, bool diagnoses)
    : LoadedModel(resolve_model(opened, purpose_for(opened.entries, diagnoses))),
      judge(read_verdict(entries).enabled ? std::make_shared<Judge>(entries, resolved) : nullptr) {}

Result LoadedRecipe::run_and_judge(Executor& executor, const FramePart& part) const {
  Result result = executor.run_one(part);
  add_verdict(part, result);
  return result;
}

void LoadedRecipe::add_verdict(const FramePart& part, Result& result) const {
  if (judge) {
    judge->judge(part, result);
  }
}

Description LoadedRecipe::describe(std::size_t batch) const {
  return {.backend = model->backend(),
          .device = model->device(),
          .inputs = model->info().inputs,
          .outputs = model->info().outputs,
          .labels = resolved.decoding.labels,
          .fields = resolved.decoding.fields,
          .has_verdicts = judge != nullptr,
          .reading = resolved.reading,
          .preprocess = resolved.preprocess,
          .threads = resolved.run.threads,
          .streams = resolved.run.streams,
          .cpus = resolved.pinned_cpus,
          .batch = batch};
}

}  // namespace foveal
