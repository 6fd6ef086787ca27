#include "bringup/teach/taught_keys.h"

#include <algorithm>
#include <array>

#include "core/errors.h"
#include "core/fail.h"
#include "ops/fit.h"
#include "pipeline/settings.h"
#include "recipe/parser.h"
#include "tasks/decoding.h"
#include "tasks/presets.h"

namespace foveal::teach {
namespace {

bool starts_with_any(const Entry& entry, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return entry.key.starts_with(start); });
}

/// What a user has written of the camera, which is no part of the model.
bool is_about_frames(const Entry& entry) {
  return starts_with_any(
      entry, {"input.", "tile.", "preprocess.region", "preprocess.rotate", "preprocess.flip",
              "preprocess.steps", "preprocess.keep_depth", "preprocess.device", "run."});
}

void warn_of_threshold(const Entries& earlier) {
  if (const Entry* score = find_entry(earlier, "decode.score")) {
    warn(fmt::format("{}: decode.score is not kept, since the new bank has its own threshold",
                     score->origin));
  }
}

}  // namespace

bool is_about_values(const Entry& entry) {
  return starts_with_any(
      entry, {"preprocess.channels", "preprocess.divisor", "preprocess.mean", "preprocess.std",
              "preprocess.layout", "preprocess.dtype", "preprocess.scale", "preprocess.zero_point",
              "preprocess.quantize"});
}

void require_teachable(const Entries& stated) {
  for (const Entry& entry : stated) {
    if (starts_with_any(entry, {"model.", "stage.", "baked."}) ||
        (entry.key.starts_with("decode.") && entry.key != "decode.max_detections")) {
      entry.reject("is for `foveal teach` to settle; leave it out");
    }
  }
  const Settings settings = read_settings(stated);
  if (const Entry* fit = settings.preprocess.entry_of(settings.preprocess.fit);
      fit != nullptr && ops::follows_frame(settings.preprocess.fit)) {
    fit->reject("would give each image its own grid of features; use stretch, or tiles");
  }
}

Recipe taught_recipe(const Entries& backbone, const Entries& stated) {
  Entries entries = parse_keys("version = 1", "teach");
  if (bank_of(backbone).empty()) {
    for (Entry& entry : with_preset(backbone)) {
      if (is_about_values(entry) || is_about_frames(entry)) {
        entry.is_preset = false;
        entries.push_back(std::move(entry));
      }
    }
    std::ranges::move(parse_keys("preprocess = { fit = 'stretch', resize = 'pillow-bilinear' }\n"
                                 "decode.type = 'anomaly'",
                                 "teach"),
                      std::back_inserter(entries));
  } else {
    warn_of_threshold(backbone);
    std::ranges::copy_if(backbone, std::back_inserter(entries),
                         [](const Entry& entry) { return entry.key != "decode.score"; });
  }
  std::ranges::copy_if(stated, std::back_inserter(entries),
                       [](const Entry& entry) { return entry.key != "preset"; });
  if (const Settings settings = read_settings(entries); settings.preprocess.keep_depth) {
    fail(ErrorCode::bad_recipe, "`foveal teach` works on 8 bits; leave out preprocess.keep_depth");
  }
  return Recipe(Recipe::Keys{entries});
}

Entries line_keys_of(const std::filesystem::path& earlier) {
  Entries entries;
  if (error_of([&] { entries = Recipe::load(earlier).keys().main; }) || bank_of(entries).empty()) {
    return {};
  }
  warn_of_threshold(entries);
  std::erase_if(entries, [](const Entry& entry) {
    return !starts_with_any(
        entry, {"verdict.", "rejects.", "engine.", "source.", "modbus.", "mqtt.", "record."});
  });
  return entries;
}

Recipe with_path(const Recipe& recipe, std::string key, const std::filesystem::path& path) {
  Recipe::Keys keys = recipe.keys();
  keys.main.push_back({.key = std::move(key), .items = {path.string()}, .origin = "teach"});
  return Recipe(std::move(keys));
}

Recipe without_decoder(const Recipe& recipe) {
  Entries entries = recipe.keys().main;
  std::erase_if(entries,
                [](const Entry& entry) { return starts_with_any(entry, {"decode.", "tile."}); });
  return Recipe(Recipe::Keys{entries}).set("decode.type", "raw");
}

}  // namespace foveal::teach
