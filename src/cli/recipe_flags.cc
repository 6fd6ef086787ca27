#include "cli/commands.h"
#include "core/fail.h"
#include "core/text.h"

namespace foveal::cli {

Recipe RecipeFlags::load() const {
  Recipe recipe = path.empty() ? Recipe() : Recipe::load(path);
  for (const auto& [key, value] : shortcuts) {
    recipe.set(key, value, "the command line");
  }
  for (const std::string_view assignment : overrides) {
    const std::size_t equals = assignment.find('=');
    require(equals != std::string_view::npos, "--set takes KEY=VALUE, not '{}'", assignment);
    recipe.set(trim(assignment.substr(0, equals)), trim(assignment.substr(equals + 1)), "--set");
  }
  return recipe;
}

}  // namespace foveal::cli
