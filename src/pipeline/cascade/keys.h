#pragma once

// The keys of [[then]] and [codes].

#include <string>
#include <vector>

#include "recipe/table.h"

namespace foveal {

/// One [[then]] table.
struct ThenOptions {
  std::string name;
  std::filesystem::path recipe;
  /// Labels. Empty for all.
  std::vector<std::string> on;
  float margin = 0;
  int max_crops = 100;
};

struct CodeOptions {
  bool enabled = false;
  /// Empty for those that have a checksum.
  std::vector<std::string> formats;
};

const Table<ThenOptions>& then_table();
const Table<CodeOptions>& code_table();

CodeOptions read_codes(const Entries& entries);

/// A [[then]] table, and the recipe that it stands for.
struct LaterRecipe {
  Stated<ThenOptions> options;
  /// Those of its file, and after them those of the table.
  Recipe::Keys keys;
};

/// In the recipe's order.
std::vector<LaterRecipe> later_recipes(const Entries& entries);

/// The keys of each choice of a recipe, and of all its later ones.
std::vector<Entries> all_choices(const Recipe::Keys& keys);

}  // namespace foveal
