#include "cli/flags.h"
#include "core/fail.h"
#include "core/text.h"
#include "foveal/simd.h"
#include "tasks/presets.h"

namespace foveal::cli {

void Flags::add_recipe(RecipeFlags& recipe) {
  add({"RECIPE", "", &recipe.path, "A recipe, or a bare model file", kRequired});
  add_overrides(recipe);
}

void Flags::add_overrides(RecipeFlags& recipe, const std::string& device_key) {
  const auto sets = std::bind_front(&RecipeFlags::setter, &recipe);
  add({"--preset", "NAME", sets("preset"), alternatives(preset_names())});
  add({"--labels", "FILE", sets("model.labels"), "Class names"});
  add({"--threads", "N", sets("run.threads"), "Threads in all; default: one for each of run.cpus"});
  add({"--backend", "NAME", sets("run.backend"), "The runtime; default: by the model's format"});
  // No model runs on OpenCL, so that can only be meant for the preprocessing.
  const auto set_device = [sets, device_key](const std::string& name) {
    sets(name.starts_with("opencl") ? "preprocess.device" : device_key)(name);
  };
  add({"--device", "NAME", set_device, "The hardware; default: cpu. opencl only preprocesses"});
  add({"--set", "KEY=VALUE", &recipe.overrides, "Set any recipe key; `foveal keys` lists them"});
  add({"--simd", "NAME", set_simd_target, "Force one of `foveal simd`"});
}

void Flags::add_thresholds(RecipeFlags& recipe) {
  add({"--score,--conf", "SCORE", recipe.setter("decode.score"), "Report only scores above this"});
  add_iou(recipe);
}

void Flags::add_iou(RecipeFlags& recipe) {
  add({"--iou", "SHARE", recipe.setter("decode.iou"),
       "Drop a box that overlaps a better one by more"});
}

std::function<void(const std::string&)> RecipeFlags::setter(const std::string& key) {
  return [this, key](const std::string& value) { shortcuts.emplace_back(key, value); };
}

void Flags::add_raw(std::string& raw) {
  add({"--raw", "SPEC", &raw,
       "Inputs are headerless frames: FORMAT:WxH[:stride=BYTES][:rows=N]"
       "[:matrix=bt601|bt709][:range=limited|full]"});
}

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
