#include "engine/device.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <future>

#include "core/fail.h"
#include "engine/job.h"
#include "graph/model_digest.h"
#include "pipeline/cpu_keys.h"
#include "pipeline/stages.h"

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

Choice anchored(Choice choice) {
  std::error_code gone;
  const std::filesystem::path here = std::filesystem::current_path(gone);
  for (Entry& entry : choice.entries) {
    entry.folder = here / entry.folder;
  }
  for (std::filesystem::path& model : choice.models) {
    model = here / model;
  }
  return choice;
}

}  // namespace

Warmed Choice::warm_up(bool probe) const {
  OpenModel opened = open_entries(entries, most_streams, load, models);
  opened.fallback = fallback;
  complete_settings(opened);
  Warmed warmed{std::make_shared<LoadedRecipe>(std::move(opened))};
  std::vector<std::future<std::unique_ptr<Stream>>> warming(warmed.recipe->settings.run.streams);
  for (auto& stream : warming) {
    stream =
        std::async(std::launch::async, [&] { return std::make_unique<Stream>(*warmed.recipe); });
  }
  for (auto& stream : warming) {
    warmed.streams.push_back(stream.get());
  }
  warmed.batch = warmed.streams.front()->prove_batch();
  if (probe) {
    Stopwatch stopwatch;
    warmed.streams.front()->probe();
    warmed.probe_ms = stopwatch.lap();
  }
  return warmed;
}

Digests Choice::digests() const {
  Digests all;
  for (const std::filesystem::path& file : model_files(entries)) {
    std::string& digest = all.emplace_back();
    error_of([&] { digest = model_digest(file); });
  }
  return all;
}

std::vector<Choice> choices_of(const Recipe& recipe, int most_streams, const ModelLoader& load,
                               bool may_share) {
  const std::vector<Entries>& fallbacks = recipe.keys().fallbacks;
  std::vector<Choice> choices;
  std::vector<int> sharing{0};
  bool is_divided_by_hand = false;
  for (int fallback = 0; fallback <= std::ssize(fallbacks); ++fallback) {
    choices.push_back(
        {entries_of(recipe, fallback), fallback, most_streams, load, models_of(recipe)});
    if (may_share && fallback > 0 && resolve(choices.back().entries).share) {
      sharing.push_back(fallback);
      is_divided_by_hand |= find_entry(fallbacks[fallback - 1], "run.threads") != nullptr;
    }
  }
  if (sharing.size() > 1 && !is_divided_by_hand) {
    std::vector<Settings> settings(sharing.size());
    std::ranges::transform(sharing, settings.begin(),
                           [&](int fallback) { return resolve(choices[fallback].entries); });
    for (std::size_t i = 0; i < sharing.size(); ++i) {
      const int part = share_of_threads(settings, i);
      choices[sharing[i]].entries.push_back(
          {.key = "run.threads", .items = {static_cast<double>(part)}});
    }
  }
  return choices;
}

Device::Device(Choice from)
    : choice(anchored(std::move(from))),
      settings(resolve(choice.entries)),
      status{choice.fallback} {}

std::string Device::title() const {
  return choice.fallback == 0 ? "the first choice" : fmt::format("fallback {}", choice.fallback);
}

double Device::hang_ms() const {
  if (settings.timeout_ms) {
    return *settings.timeout_ms > 0 ? *settings.timeout_ms : INFINITY;
  }
  // A first run may compile the model.
  const double usual = costs.expect(batch);
  return usual > 0 ? std::max(10'000.0, 20 * usual) : 120'000;
}

Warmed Device::reload() {
  // The recipe's preprocessing, labels and rules are for the old weights.
  const Digests expected = digests.empty() ? choice.digests() : digests;
  const auto require_unchanged = [&] {
    for (std::size_t i = 0; const std::string& now : choice.digests()) {
      if (!now.empty() && now != expected[i]) {
        fail(ErrorCode::bad_model, "{} {}", model_files(choice.entries)[i].string(), kHasChanged);
      }
      ++i;
    }
  };
  require_unchanged();
  Warmed warmed = choice.warm_up(true);
  require_unchanged();
  digests = expected;
  if (decodes_blank && !warmed.streams.front()->decodes_blank()) {
    fail(ErrorCode::runtime_failed, "it gives NaN for a frame that once gave numbers");
  }
  return warmed;
}

void Device::enter_service(const Warmed& warmed) {
  works = true;
  has_failed_retry = is_beyond_retry = false;
  decodes_blank = warmed.streams.front()->decodes_blank();
  status.backend = warmed.recipe->model->backend();
  status.device = warmed.recipe->model->device();
  status.fault.clear();
  batch = warmed.batch;
  costs = {};
  if (warmed.probe_ms > 0) {
    costs.add(1, warmed.probe_ms);
  }
  in_service_since = last_used = Clock::now();
}

void Device::fail_retry(const Error& why) {
  leave_service(why);
  has_failed_retry = true;
  is_beyond_retry = std::ranges::any_of(kLastingFaults, [this](std::string_view words) {
    return status.fault.find(words) != std::string::npos;
  });
}

void Device::leave_service(const Error& why) {
  const EngineOptions& options = settings.engine;
  const Clock::time_point now = Clock::now();
  if (std::exchange(works, false)) {
    ++status.outages;
    pause_ms = ms_between(in_service_since, now) > options.max_retry_ms ? 0 : pause_ms;
  }
  status.fault = why.what();
  pause_ms = std::max(options.retry_ms, std::min(2 * pause_ms, options.max_retry_ms));
  retry_at = after(now, pause_ms);
}

}  // namespace foveal::engine
