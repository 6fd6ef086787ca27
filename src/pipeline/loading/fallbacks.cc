#include "pipeline/loading/fallbacks.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "pipeline/stages/stages.h"
#include "recipe/stages.h"

namespace foveal {

Entries entries_of(const Recipe& recipe, int fallback) {
  const Recipe::Keys& keys = recipe.keys();
  return fallback == 0 ? keys.main : with_fallback(keys.main, keys.fallbacks[fallback - 1]);
}

std::vector<std::filesystem::path> models_of(const Recipe::Keys& keys) {
  std::vector<std::filesystem::path> models;
  if (!keys.fallbacks.empty()) {
    models.push_back(model_files(keys.main).back());
  }
  for (const Entries& fallback : keys.fallbacks) {
    models.push_back(model_files(with_fallback(keys.main, fallback)).back());
  }
  return models;
}

bool is_absence(const Error& error) {
  return error.code() == ErrorCode::device_missing || error.code() == ErrorCode::runtime_missing;
}

bool inherits(const Entries& fallback, std::string_view key) {
  const auto is_under = [&](const std::string& table) {
    return key == table || key.starts_with(table + '.');
  };
  const bool is_the_devices_own = is_under("preprocess.device") || is_under("run.provider") ||
                                  is_under("run.precision") || is_under("run.options") ||
                                  is_under("run.cuda");
  return !is_the_devices_own ||
         std::ranges::none_of(fold_first_stage(fallback), [](const Entry& entry) {
           return entry.key == "run.backend" || entry.key == "run.device" ||
                  entry.key == "run.provider";
         });
}

Entries with_fallback(Entries entries, const Entries& fallback) {
  if (find_entry(fallback, "model.path") != nullptr) {
    entries = without_stages(std::move(entries));
  }
  std::erase_if(entries, [&](const Entry& entry) { return !inherits(fallback, entry.key); });
  for (int number = 1; number <= count_stages(fallback); ++number) {
    const Entries own = entries_of_stage(fallback, number);
    const std::string stage = fmt::format("stage.{}.", number);
    const bool has_own_file = find_entry(own, "model.path") != nullptr;
    std::erase_if(entries, [&](const Entry& entry) {
      const std::string_view key = key_within_stage(entry.key);
      const bool describes_file = key == "outputs" || key == "transpose";
      return entry.key.starts_with(stage) &&
             (!inherits(own, key) || (has_own_file && describes_file));
    });
  }
  std::ranges::move(fold_first_stage(fallback), std::back_inserter(entries));
  return entries;
}

}  // namespace foveal
