#include "bringup/match/writing.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "api/keys.h"
#include "bringup/match/fits.h"
#include "bringup/match/match.h"
#include "bringup/match/normalization.h"
#include "core/fail.h"
#include "ops/fit.h"
#include "ops/resize_plan.h"
#include "pipeline/settings.h"
#include "recipe/values.h"
#include "recipe/writer.h"

namespace foveal::match {
namespace {

constexpr std::string_view kTable = "preprocess.";

class SettingList {
 public:
  template <class T>
  void add(std::string_view key, const T& value) {
    list_.push_back({std::string(kTable).append(key), fmt::to_string(value)});
  }

  void add_word(std::string_view key, std::string_view word) {
    add(key, fmt::format("\"{}\"", word));
  }

  /// `words` are in the order of the enum.
  template <class Enum>
  void add_word(std::string_view key, Enum value, std::initializer_list<std::string_view> words) {
    add_word(key, std::data(words)[static_cast<int>(value)]);
  }

  template <class Enum>
  void add_word(std::string_view key, Enum value, const values::Choice<Enum>& choice) {
    add_word(key,
             choice.words[std::ranges::find(choice.meanings, value) - choice.meanings.begin()]);
  }

  template <class T>
  void add_per_channel(std::string_view key, const std::array<T, 3>& values) {
    add(key, std::ranges::count(values, values[0]) == 3
                 ? fmt::to_string(values[0])
                 : fmt::format("[{}]", fmt::join(values, ", ")));
  }

  std::vector<Setting> take() { return std::move(list_); }

 private:
  std::vector<Setting> list_;
};

void add_fit(const PreprocessOptions& options, SettingList& list) {
  const Fit fit = options.fit;
  if (!ops::follows_frame(fit)) {
    list.add("size", fmt::format("[{}, {}]", options.size.width, options.size.height));
  }
  list.add_word("fit", fit, {"stretch", "crop", "letterbox", "none", "short-side", "cover"});
  if (fit == Fit::crop || fit == Fit::short_side) {
    list.add("short_side", options.short_side);
  }
  if (fit == Fit::short_side) {
    list.add("max_side", options.max_side);
  }
  if (fit == Fit::crop) {
    if (options.short_side == 0) {
      list.add("crop_pct", options.crop_pct);
    }
    list.add_word("crop_mode", options.crop_mode, {"center", "squash", "border"});
    list.add_word("crop_rounding", options.crop_rounding, {"down", "even"});
  } else if (can_pad(options)) {
    list.add_word("anchor", options.anchor, {"center", "top-left"});
  }
  if (fit == Fit::letterbox || fit == Fit::short_side ||
      (fit == Fit::crop && options.crop_mode != CropMode::squash)) {
    list.add_word("rounding", rounding_of(options), {"down", "even"});
  }
  if (fit == Fit::letterbox) {
    list.add("upscale", options.upscale);
  }
  if (fit == Fit::letterbox || ops::follows_frame(fit)) {
    list.add("stride", options.stride);
  }
  if (can_pad(options)) {
    list.add_per_channel("pad", options.pad);
  }
}

void add_values(const PreprocessOptions& options, SettingList& list) {
  // The mode also says whose formula makes grey.
  if (options.fit != Fit::none || options.channels == Channels::gray) {
    list.add_word("resize", options.resize, values::resize_modes());
  }
  if (options.fit != Fit::none && ops::is_pillow_filter(options.resize) &&
      options.resize != Resize::torch_bilinear) {
    list.add("pillow", options.pillow);
  }
  list.add_word("channels", options.channels, {"rgb", "bgr", "gray"});
  list.add("keep_depth", options.keep_depth);
  const bool is_plain = passes_pixels(options);
  if (!is_plain) {
    list.add("divisor", options.divisor);
    list.add_per_channel("mean", options.mean);
    list.add_per_channel("std", options.std);
  }
  list.add_word("layout", options.layout, {"nchw", "nhwc"});
  list.add_word("dtype", name(options.dtype));
  if (size_of(options.dtype) == 1) {
    if (!is_plain) {
      list.add("scale", options.quantization.scale);
      list.add("zero_point", options.quantization.zero_point);
    }
    list.add_word("quantize", is_plain ? "pixels" : "values");
  }
}

const std::string* value_in(const std::vector<Setting>& settings, const std::string& key) {
  const auto found = std::ranges::find(settings, key, &Setting::key);
  return found == settings.end() ? nullptr : &found->value;
}

/// Whether this is a default that no preset changes, and that a reader takes for granted.
bool goes_without_saying(const Setting& setting) {
  constexpr std::array kUsual = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"region", "the frame"},
      {"rotate", "0"},
      {"flip", "\"none\""},
      {"short_side", "0"},
      {"max_side", "0"},
      {"crop_mode", "\"center\""},
      {"crop_rounding", "\"even\""},
      {"upscale", "true"},
      {"stride", "0"},
      {"keep_depth", "false"},
  });
  const std::string_view key = std::string_view(setting.key).substr(kTable.size());
  return std::ranges::count(kUsual, std::pair(key, std::string_view(setting.value))) > 0;
}

bool is_about_pixels(std::string_view key) {
  return key == "input.exif" || key == "input.reduce" ||
         (key.starts_with(kTable) && key != "preprocess.device" && key != "preprocess.tile_rows");
}

}  // namespace

std::vector<Setting> settings_of(const PreprocessOptions& options) {
  SettingList list;
  const Rect& region = options.region;
  list.add("region", region == Rect{} ? "the frame"
                                      : fmt::format("[{}, {}, {}, {}]", region.x, region.y,
                                                    region.width, region.height));
  list.add("rotate", options.rotate);
  list.add_word("flip", options.flip, values::flips());
  list.add("steps", counted(options.steps.size(), "step"));
  add_fit(options, list);
  add_values(options, list);
  return list.take();
}

std::vector<Difference> differences(const PreprocessOptions& given,
                                    const PreprocessOptions& found) {
  const std::vector<Setting> stated = settings_of(given);
  std::vector<Difference> differing;
  for (const auto& [key, value] : settings_of(found)) {
    if (const std::string* other = value_in(stated, key); other != nullptr && *other != value) {
      differing.push_back({key, *other, value});
    }
  }
  return differing;
}

std::size_t distance(const PreprocessOptions& one, const PreprocessOptions& other) {
  const std::vector<Setting> ones = settings_of(one);
  const std::vector<Setting> others = settings_of(other);
  std::size_t count = others.size();
  for (const auto& [key, value] : ones) {
    const std::string* counterpart = value_in(others, key);
    if (counterpart == nullptr) {
      ++count;
    } else if (*counterpart == value) {
      --count;
    }
  }
  return count;
}

std::vector<Setting> settings_to_write(const PreprocessOptions& options, bool states_stride) {
  std::vector<Setting> settings = settings_of(options);
  std::erase_if(settings, [&](const Setting& setting) {
    return setting.key == "preprocess.steps" ||
           (goes_without_saying(setting) && !(states_stride && setting.key == "preprocess.stride"));
  });
  return settings;
}

Recipe rewrite(Recipe::Keys keys, std::span<const Setting> settings,
               std::span<const std::string_view> kept) {
  std::erase_if(keys.main, [&](const Entry& entry) {
    return is_about_pixels(entry.key) && std::ranges::count(kept, entry.key) == 0;
  });
  Recipe recipe = Recipe::parse(write_recipe(keys, all_keys(), {}));
  for (const auto& [key, value] : settings) {
    if (std::ranges::count(kept, key) == 0) {
      recipe.set(key, value, "match");
    }
  }
  return recipe;
}

void require_replaceable(const std::filesystem::path& output, const Options& options) {
  std::filesystem::path named;
  try {
    named = read_settings(Recipe::load(output).keys().main).model.path;
  } catch (const Error&) {
    return;
  }
  const std::filesystem::path kept =
      options.recipe ? read_settings(options.recipe->keys().main).model.path : "";
  // What is no recipe loads as a bare model.
  const bool names_none = named.empty() || named == output;
  require(names_none || (!kept.empty() && weakly_canonical(named) == weakly_canonical(kept)),
          "writing {} would overwrite the recipe of {}; give it as --recipe, and choose another "
          "name",
          output.string(), named.string());
}

}  // namespace foveal::match
