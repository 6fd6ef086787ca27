#include "station/plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <climits>
#include <iterator>
#include <set>

#include "api/digests.h"
#include "core/fail.h"
#include "graph/model_digest.h"
#include "pipeline/cascade/keys.h"
#include "pipeline/settings.h"
#include "recipe/named.h"

namespace foveal::station {
namespace {

/// Each has a hundred Modbus registers and four threads.
constexpr std::size_t kMostCameras = 64;

std::string fixed_keys_of(const Entries& entries) {
  std::set<std::string> lines;
  for (const char* table : {"source", "modbus", "mqtt", "record"}) {
    for (const Entry* entry : entries_in(entries, table)) {
      if (last_word(entry->key) != "baseline") {
        lines.insert(fmt::format("{}={}\n", entry->key, entry->text));
      }
    }
  }
  // A source's place decides its registers.
  return fmt::format("{}{}", fmt::join(lines, ""), fmt::join(names_in(entries, "source"), ","));
}

std::string digest_of(const Recipe& recipe) {
  std::vector<std::string> digests;
  for (const Entries& entries : all_choices(recipe.keys())) {
    std::ranges::move(file_digests(entries), std::back_inserter(digests));
  }
  return content_digest({}, fmt::to_string(fmt::join(digests, "")));
}

}  // namespace

Plan read_plan(const Recipe& recipe) {
  const Entries& entries = recipe.keys().main;
  Plan plan{read_sources(entries), read_modbus_options(entries), read_mqtt_options(entries),
            read_record_options(entries), fixed_keys_of(entries)};
  if (plan.sources.empty() &&
      (plan.modbus.enabled || !plan.mqtt.broker.host.empty() || !plan.record.path.empty())) {
    fail(ErrorCode::bad_recipe,
         "[modbus], [mqtt] and [record] are for the parts of a [[source]], and there is none");
  }
  if (plan.sources.size() > kMostCameras) {
    fail(ErrorCode::bad_recipe, "a recipe takes {} sources, not {}", kMostCameras,
         plan.sources.size());
  }
  for (const SourceSettings& source : plan.sources) {
    if (source.trigger == TriggerMode::modbus && !plan.modbus.enabled) {
      fail(ErrorCode::bad_recipe, "source.{} is triggered by Modbus, so the recipe needs [modbus]",
           source.name);
    }
  }
  return plan;
}

void require_fit(const Plan& plan, const Description& loaded) {
  if (plan.modbus.enabled && !loaded.has_verdicts) {
    fail(ErrorCode::bad_recipe, "[modbus] has nothing to tell the PLC without a [verdict] table");
  }
  for (const SourceSettings& source : plan.sources) {
    if (loaded.has_tracks && source.takes_triggers()) {
      fail(ErrorCode::bad_recipe,
           "source.{} takes one frame for each part, so there is nothing for [track] to follow",
           source.name);
    }
  }
}

int max_streams_for(const Recipe& recipe) {
  const std::vector sources = read_sources(recipe.keys().main);
  const bool is_paced =
      !sources.empty() && std::ranges::all_of(sources, [](const SourceSettings& source) {
        return source.is_live() || source.takes_triggers();
      });
  return is_paced && read_settings(recipe.keys().main).run.streams == 0
             ? static_cast<int>(sources.size())
             : INT_MAX;
}

Deployment::Deployment(Recipe from, std::shared_ptr<Engine> loaded)
    : recipe(std::move(from)), engine(std::move(loaded)), digest(digest_of(recipe)) {}

}  // namespace foveal::station
