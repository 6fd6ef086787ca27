#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recipe/entry.h"

namespace foveal {

/// A frozen set of keys, and nothing more.
struct Preset {
  std::string_view name;
  std::string_view summary;
  std::string_view toml;
  /// Many other models preprocess alike, so a tensor does not show that a model is of its family.
  bool is_only_by_name = false;
  static constexpr bool kOnlyByName = true;

  [[nodiscard]] Entries entries() const;
};

std::span<const Preset> all_presets();
std::vector<std::string_view> preset_names();
const Preset* find_preset(std::string_view name);

/// The word of the `preset` that the entries name, or nothing.
std::string preset_named_in(const Entries& entries);

/// The keys of that preset, and then the entries.
Entries with_preset(const Entries& entries);

}  // namespace foveal
