#include "bringup/bake/baked_recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/keys.h"
#include "ops/plan.h"
#include "pipeline/loading/fallbacks.h"
#include "recipe/parser.h"
#include "recipe/stages.h"
#include "recipe/writer.h"

namespace foveal::bake {
namespace {

Entries keys_in(const std::string& toml) { return parse_recipe(toml, "foveal bake", {}).main; }

void append(Entries& entries, const Entries& more) {
  entries.insert(entries.end(), more.begin(), more.end());
}

/// How a recipe changes with its model.
struct Change {
  std::vector<std::string_view> dropped;
  Entries added;
  /// Takes `added` back, for a fallback to a model that is not baked.
  Entries undone;
};

Change for_whole_frames(const Settings& stated, const PreprocessOptions& preprocess,
                        const BakedOptions& baked, const ImageSpec& frame) {
  std::string added =
      fmt::format("baked = {{frame = '{}', tensor_shape = {}, tensor_dtype = '{}'}}\n",
                  raw_text(frame), baked.tensor_shape, name(baked.tensor_dtype));
  // These may come from a dynamic model's metadata, which a compiler for an NPU would not keep.
  if (preprocess.stride > 0 && preprocess.stride != stated.preprocess.stride) {
    added += fmt::format("preprocess.stride = {}\n", preprocess.stride);
  }
  if (std::ranges::count(std::span(baked.tensor_shape).last(3), -1) > 1 &&
      preprocess.size != Size{} && preprocess.size != stated.preprocess.size) {
    added +=
        fmt::format("preprocess.size = [{}, {}]\n", preprocess.size.width, preprocess.size.height);
  }
  return {{"input.reduce", "preprocess.device", "preprocess.tile_rows"},
          keys_in(added),
          keys_in("baked.frame = ''")};
}

Change for_pixels(const Settings& stated) {
  return {
      {"preprocess.layout", "preprocess.dtype", "preprocess.scale", "preprocess.zero_point"},
      keys_in("preprocess.quantize = 'pixels'"),
      stated.preprocess.quantize_pixels ? Entries() : keys_in("preprocess.quantize = 'values'")};
}

std::string note_of_normalization(const PreprocessOptions& stated, Channels channels) {
  return fmt::format(
      "[preprocess]\nchannels = '{}'\ndivisor = {}\nmean = {}\nstd = {}\nlayout = 'nhwc'\n"
      "dtype = 'u8'\nquantize = 'pixels'\n",
      name(ops::pixel_format(channels)), stated.divisor, stated.mean, stated.std);
}

bool needs_unbaked_model(const Entry& entry) {
  return entry.key == "model.path" || entry.key == "preset" || entry.key == "input.reduce" ||
         entry.key.starts_with("preprocess.") || entry.key.starts_with("tile.");
}

}  // namespace

BakedRecipe rewrite_recipe(Recipe::Keys original, const std::filesystem::path& model,
                           const PreprocessOptions& preprocess, const BakedOptions& baked) {
  Entries& main = original.main;
  const Settings stated = read_settings(main);
  const Change change =
      baked.frame ? for_whole_frames(stated, preprocess, baked, *baked.frame) : for_pixels(stated);

  BakedRecipe result;
  Entries unbaked{*find_entry(main, "model.path")};
  append(unbaked, change.undone);
  for (const std::string_view key : change.dropped) {
    if (const Entry* entry = find_entry(main, key)) {
      unbaked.push_back(*entry);
      result.dropped.emplace_back(key);
      std::erase_if(main, [&](const Entry& each) { return each.key == key; });
    }
  }
  for (Entries& fallback : original.fallbacks) {
    // With stages, a fallback's own model.path would be a whole model.
    const bool keeps_stages =
        count_stages(main) > 0 && find_entry(fallback, "model.path") == nullptr;
    unbaked.front().key = keeps_stages ? "stage.1.model.path" : "model.path";
    if (std::ranges::any_of(fold_first_stage(fallback), needs_unbaked_model)) {
      Entries inherited = unbaked;
      std::erase_if(inherited, [&](const Entry& each) { return !inherits(fallback, each.key); });
      fallback.insert(fallback.begin(), inherited.begin(), inherited.end());
    }
  }
  append(main, change.added);
  main.push_back({.key = "model.path", .items = {model.string()}, .origin = "foveal bake"});

  Entries noted = main;
  std::erase_if(noted, [](const Entry& entry) { return !shapes_pixels(entry.key); });
  result.note = baked.frame ? write_recipe({noted}, all_keys(), {})
                            : note_of_normalization(stated.preprocess, preprocess.channels);
  result.recipe = Recipe(std::move(original));
  return result;
}

}  // namespace foveal::bake
