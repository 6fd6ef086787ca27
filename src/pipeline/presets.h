#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "pipeline/entry.h"

namespace foveal {

/// A frozen set of keys, and nothing more.
struct Preset {
  std::string_view name;
  std::string_view summary;
  std::string_view toml;

  [[nodiscard]] Entries entries() const;
};

std::span<const Preset> all_presets();
std::vector<std::string_view> preset_names();
const Preset* find_preset(std::string_view name);

}  // namespace foveal
