#include "bringup/settled_recipe.h"

#include "backends/backend.h"
#include "core/fail.h"
#include "line/loaded_recipe.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/loading/open_model.h"
#include "recipe/entry.h"
#include "recipe/parser.h"
#include "tasks/decoding.h"
#include "tasks/metadata.h"

namespace foveal {

Recipe with_settled_keys(const Recipe& recipe) {
  const Entries on_cpu = parse_override("run.device", "cpu", "the default", false);
  try {
    const OpenModel opened = open_entries(with_fallback(recipe.keys().main, on_cpu), 1, load_model);
    if (!names_decoder(opened.entries)) {
      return recipe;
    }
    const LoadedRecipe loaded(opened, /*diagnoses=*/true);
    Recipe::Keys keys = recipe.keys();
    std::ranges::copy_if(opened.entries, std::inserter(keys.main, keys.main.begin()),
                         [](const Entry& entry) { return entry.origin == kByAnomalibGraph; });
    return Recipe(
        with_settled_keys(std::move(keys), loaded.resolved.decoding, /*is_compiled=*/false));
  } catch (const Error& error) {
    warn(
        fmt::format("the new recipe does not state how the outputs are read, because the original "
                    "does not load on the CPU: {}",
                    error.what()));
    return recipe;
  }
}

}  // namespace foveal
