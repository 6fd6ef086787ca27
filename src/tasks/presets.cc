#include "tasks/presets.h"

#include <algorithm>

#include "recipe/parser.h"
#include "recipe/values.h"
#include "tasks/task.h"

namespace foveal {

Entries Preset::entries() const { return parse_keys(toml, "preset " + std::string(name)); }

std::span<const Preset> all_presets() {
  static const std::vector<Preset> presets = [] {
    std::vector<Preset> all;
    for (const Task& task : all_tasks()) {
      all.insert(all.end(), task.presets.begin(), task.presets.end());
    }
    return all;
  }();
  return presets;
}

std::vector<std::string_view> preset_names() {
  std::vector<std::string_view> names(all_presets().size());
  std::ranges::transform(all_presets(), names.begin(), &Preset::name);
  return names;
}

const Preset* find_preset(std::string_view name) {
  const auto found = std::ranges::find(all_presets(), name, &Preset::name);
  return found == all_presets().end() ? nullptr : &*found;
}

std::string preset_named_in(const Entries& entries) {
  const Entry* preset = find_entry(entries, "preset");
  return preset != nullptr ? values::read_word(*preset) : "";
}

Entries with_preset(const Entries& entries) {
  const Preset* preset = find_preset(preset_named_in(entries));
  Entries all = preset != nullptr ? preset->entries() : Entries();
  for (Entry& entry : all) {
    entry.is_preset = true;
  }
  all.insert(all.end(), entries.begin(), entries.end());
  return all;
}

}  // namespace foveal
