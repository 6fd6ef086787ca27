#include "engine/replica.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <string_view>
#include <utility>

#include "core/errors.h"
#include "core/fail.h"
#include "graph/model_digest.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/loading/no_model.h"
#include "pipeline/loading/threads.h"
#include "pipeline/stages/stages.h"

namespace foveal::engine {
namespace {

constexpr std::string_view kHasChanged = "has changed since it was loaded; load the recipe again";

/// That, and CUDA's words for the errors after which it fails every call of the process.
constexpr std::array kLastingFaults = std::to_array<std::string_view>({
    kHasChanged,
    "illegal memory access",
    "illegal instruction",
    "misaligned address",
    "unspecified launch failure",
    "launch timed out",
    "device-side assert",
    "uncorrectable ECC",
});

ReplicaSpec anchored(ReplicaSpec spec) {
  std::error_code gone;
  const std::filesystem::path here = std::filesystem::current_path(gone);
  for (Entry& entry : spec.entries) {
    entry.folder = here / entry.folder;
  }
  for (std::filesystem::path& model : spec.models) {
    model = here / model;
  }
  return spec;
}

}  // namespace

WarmReplica ReplicaSpec::warm_up(bool checks_health) const {
  OpenModel opened = open_for_running(entries, max_streams, load, models);
  opened.fallback = fallback;
  WarmReplica warmed{std::make_shared<LoadedRecipe>(opened, later)};

  std::vector<std::future<std::unique_ptr<Executor>>> warming(warmed.recipe->resolved.run.streams);
  for (auto& executor : warming) {
    executor = std::async(std::launch::async, [&] { return make_executor(*warmed.recipe); });
  }
  for (auto& executor : warming) {
    warmed.executors.push_back(executor.get());
  }
  warmed.batch = warmed.executors.front()->verified_batch_size();
  if (checks_health) {
    Stopwatch stopwatch;
    warmed.executors.front()->check_health();
    warmed.check_ms = stopwatch.lap();
  }
  return warmed;
}

Digests ReplicaSpec::digests() const {
  Digests all;
  for (const std::filesystem::path& file : model_files(entries)) {
    std::string& digest = all.emplace_back();
    error_of([&] { digest = model_digest(file); });
  }
  return all;
}

std::vector<ReplicaSpec> replica_specs(const Recipe& recipe, int max_streams,
                                       const ModelLoader& load, bool may_share) {
  const std::vector<Entries>& fallbacks = recipe.keys().fallbacks;
  const EngineSettings engine = engine_table().read(recipe.keys().main);
  const LaterModels later =
      load_later(recipe.keys().main, {max_streams, load, {engine.retry_ms, engine.max_retry_ms}});
  std::vector<ReplicaSpec> specs;
  std::vector<int> sharing{0};
  bool is_divided_by_hand = false;
  for (int fallback = 0; fallback <= std::ssize(fallbacks); ++fallback) {
    specs.push_back(
        {entries_of(recipe, fallback), fallback, max_streams, load, models_of(recipe), later});
    if (may_share && fallback > 0 && engine_table().read(specs.back().entries).share) {
      sharing.push_back(fallback);
      is_divided_by_hand |= find_entry(fallbacks[fallback - 1], "run.threads") != nullptr;
    }
  }
  if (sharing.size() > 1 && !is_divided_by_hand) {
    std::vector<Settings> settings(sharing.size());
    std::ranges::transform(sharing, settings.begin(),
                           [&](int fallback) { return read_settings(specs[fallback].entries); });
    for (std::size_t i = 0; i < sharing.size(); ++i) {
      const int part = share_of_threads(settings, i);
      specs[sharing[i]].entries.push_back(
          {.key = "run.threads", .items = {static_cast<double>(part)}});
    }
  }
  return specs;
}

Replica::Replica(ReplicaSpec from)
    : spec(anchored(std::move(from))),
      settings(engine_table().read(spec.entries)),
      status{spec.fallback} {}

std::string Replica::title() const {
  return spec.fallback == 0 ? "the first choice" : fmt::format("fallback {}", spec.fallback);
}

double Replica::hang_ms() const {
  if (settings.timeout_ms) {
    return *settings.timeout_ms > 0 ? *settings.timeout_ms : INFINITY;
  }
  // A first run may compile the model.
  const double usual = costs.expect(batch);
  return usual > 0 ? std::max(10'000.0, 20 * usual) : 120'000;
}

WarmReplica Replica::reload() {
  // The recipe's preprocessing, labels and rules are for the old weights.
  const Digests expected = digests.empty() ? spec.digests() : digests;
  const auto require_unchanged = [&] {
    for (std::size_t i = 0; const std::string& now : spec.digests()) {
      if (!now.empty() && now != expected[i]) {
        fail(ErrorCode::bad_model, "{} {}", model_files(spec.entries)[i].string(), kHasChanged);
      }
      ++i;
    }
  };
  require_unchanged();
  WarmReplica warmed = spec.warm_up(true);
  require_unchanged();
  digests = expected;
  if (decodes_blank && !warmed.executors.front()->decodes_blank()) {
    fail(ErrorCode::runtime_failed, "it gives NaN for a frame that once gave numbers");
  }
  return warmed;
}

void Replica::enter_service(const WarmReplica& warmed) {
  works = true;
  has_failed_retry = has_lasting_fault = false;
  decodes_blank = warmed.executors.front()->decodes_blank();
  status.backend = warmed.recipe->model->backend();
  status.device = warmed.recipe->model->device();
  status.fault.clear();
  batch = warmed.batch;
  costs = {};
  if (warmed.check_ms > 0) {
    costs.add(1, warmed.check_ms);
  }
  in_service_since = last_used = Clock::now();
}

void Replica::fail_retry(const Error& why) {
  leave_service(why);
  has_failed_retry = true;
  has_lasting_fault = std::ranges::any_of(kLastingFaults, [this](std::string_view words) {
    return status.fault.find(words) != std::string::npos;
  });
}

void Replica::leave_service(const Error& why) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(works, false)) {
    ++status.outages;
    backoff_ms = ms_between(in_service_since, now) > settings.max_retry_ms ? 0 : backoff_ms;
  }
  status.fault = why.what();
  backoff_ms = std::max(settings.retry_ms, std::min(2 * backoff_ms, settings.max_retry_ms));
  retry_at = after(now, backoff_ms);
}

}  // namespace foveal::engine
