#include "serve/catalog.h"

#include <filesystem>
#include <map>
#include <utility>

#include "core/errors.h"
#include "core/fail.h"
#include "io/unicode.h"
#include "pipeline/loading/threads.h"
#include "recipe/named.h"

namespace foveal::serve {
namespace {

Recipe recipe_to_serve(const Options& options, int index) {
  Recipe recipe = options.load(options.recipes[index]);
  const auto set_default = [&](std::string_view key, std::string_view value) {
    if (!recipe.get(key)) {
      recipe.set(key, value, "the server");
    }
  };
  set_default("engine.when_full", "refuse");
  set_default("input.max_megapixels", "100");
  if (Settings own = read_settings(recipe.keys().main);
      options.threads > 0 || own.run.threads == 0) {
    own.run.threads = options.threads;
    std::vector<Settings> served(options.recipes.size(), own);
    for (std::size_t other = 0; other < served.size(); ++other) {
      // One that cannot be read is not this model's fault, and counts as being on its CPUs.
      if (std::cmp_not_equal(other, index)) {
        error_of([&] {
          served[other] = read_settings(options.load(options.recipes[other]).keys().main);
        });
      }
    }
    const int share = share_of_threads(served, index);
    recipe.set("run.threads", std::to_string(share), "the server");
  }
  return recipe;
}

std::vector<std::string> names_of(const std::vector<std::string>& recipes) {
  std::vector<std::string> names;
  for (const std::string& path : recipes) {
    const std::string name = std::filesystem::path(path).stem();
    require(decode_utf8(name).has_value(), "{}: a served file's name must be UTF-8", path);
    if (const auto same = std::ranges::find(names, name); same != names.end()) {
      fail(ErrorCode::bad_argument, "{} and {} would both be served as '{}'; rename one",
           recipes[same - names.begin()], path, name);
    }
    names.push_back(name);
  }
  return names;
}

/// A camera's routes and metrics go by its name alone.
void require_distinct_cameras(const Options& options) {
  std::map<std::string, std::string> recipes;
  for (const std::string& path : options.recipes) {
    std::vector<std::string> cameras;
    // A recipe that cannot be read gets its error when it is loaded.
    error_of([&] { cameras = names_in(options.load(path).keys().main, "source"); });
    for (const std::string& camera : cameras) {
      const auto [first, is_new] = recipes.emplace(camera, path);
      require(is_new || first->second == path, "{} and {} both have a source '{}'; rename one",
              first->second, path, camera);
    }
  }
}

}  // namespace

std::list<ServedModel> load_models(const Options& options, Metrics& metrics) {
  require_distinct_cameras(options);
  std::list<ServedModel> models;
  for (int index = 0; const std::string& name : names_of(options.recipes)) {
    const auto load = [&options, index] { return recipe_to_serve(options, index); };
    if (const std::optional error =
            error_of([&] { models.emplace_back(name, load, metrics, options.note); })) {
      throw options.recipes.size() > 1 ? with_source(options.recipes[index], *error) : *error;
    }
    ++index;
  }
  return models;
}

}  // namespace foveal::serve
