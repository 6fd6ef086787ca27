#include <utility>

#include "core/errors.h"
#include "core/fail.h"
#include "line/loaded_recipe.h"
#include "pipeline/cascade/links.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/loading/no_model.h"

namespace foveal {
namespace {

Purpose with_rules(Purpose purpose, const Entries& entries) {
  const Purpose of_rules = purpose_of(read_verdict(entries));
  purpose.is_judged |= of_rules.is_judged;
  purpose.limits_scores = of_rules.limits_scores;
  return purpose;
}

std::shared_ptr<LaterModel> load_one(const LaterRecipe& recipe, const LaterLoading& how) {
  const auto load = [how, nested = load_later(recipe.keys.main, how),
                     models = models_of(recipe.keys)](const Entries& entries, int fallback) {
    OpenModel opened = open_for_running(entries, how.max_streams, how.load, models);
    opened.fallback = fallback;
    const auto loaded = std::make_shared<const LoadedRecipe>(
        opened, nested, Purpose{.is_judged = how.is_judged, .takes_crops = true});
    LaterModel::Loaded choice{loaded};
    if (loaded->judge) {
      choice.judge = [judge = loaded->judge](Result& result) { judge->judge_crop(result); };
    }
    return choice;
  };
  return std::make_shared<LaterModel>(recipe, load, how.retry);
}

}  // namespace

LaterModels load_later(const Entries& entries, LaterLoading how) {
  how.is_judged |= read_verdict(entries).enabled;
  LaterModels models;
  for (const LaterRecipe& later : later_recipes(entries)) {
    if (const std::optional error =
            error_of([&] { models.push_back(load_one(as_part_of(entries, later), how)); })) {
      fail(error->code(), "then.{}: {}", later.options.name, error->what());
    }
  }
  return models;
}

LoadedRecipe::LoadedRecipe(const OpenModel& opened, bool diagnoses)
    : LoadedRecipe(opened, load_later(opened.entries), {.allows_coarse_scores = diagnoses}) {}

LoadedRecipe::LoadedRecipe(const OpenModel& opened, LaterModels its_later, Purpose purpose)
    : LoadedModel(
          resolve_model(opened, with_rules(purpose, opened.entries), std::move(its_later))) {
  const bool has_verdicts = read_verdict(entries).enabled;
  if (std::optional plan = plan_tracks(entries, resolved, has_verdicts)) {
    tracks = std::make_shared<TrackPlan>(*std::move(plan));
  }
  if (has_verdicts) {
    judge = std::make_shared<Judge>(*this, tracks);
  }
}

Result LoadedRecipe::run_and_judge(Executor& executor, const FramePart& part) const {
  Result result = executor.run_one(part);
  add_verdict(part, result);
  return result;
}

std::optional<FrameViews> LoadedRecipe::add_verdict(const FramePart& part, Result& result) const {
  return judge ? std::optional(judge->judge(part, result)) : std::nullopt;
}

Description LoadedRecipe::describe(std::size_t batch) const {
  std::vector<FieldInfo> fields = resolved.fields;
  if (tracks) {
    fields.push_back({"tracks"});
  }
  return {.backend = model->backend(),
          .device = model->device(),
          .inputs = model->info().inputs,
          .outputs = model->info().outputs,
          .labels = resolved.decoding.labels,
          .fields = std::move(fields),
          .has_verdicts = judge != nullptr,
          .has_tracks = tracks != nullptr,
          .reading = resolved.reading,
          .preprocess = resolved.preprocess,
          .threads = resolved.run.threads,
          .streams = resolved.run.streams,
          .cpus = resolved.pinned_cpus,
          .batch = batch};
}

}  // namespace foveal
