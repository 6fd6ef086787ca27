#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "pipeline/settings.h"

namespace foveal {

/// The one description of a key. It drives files, overrides, validation and help.
struct Key {
  std::string_view name;
  std::string expects;
  std::string_view help;
  /// Returns false if the entry is not what the key expects.
  std::function<bool(const Entry&, Settings&)> assign;
  /// Its value is a list of texts.
  bool takes_names = false;
  /// It stands for all keys below it, whose names are the user's.
  bool is_table = false;
};

std::span<const Key> all_keys();

/// The description of an entry's key, or null.
const Key* find_key(std::string_view name);

/// Throws `bad_recipe` for an unknown key, suggesting the nearest, or for a wrong value.
void assign(const Entry& entry, Settings& settings);

}  // namespace foveal
