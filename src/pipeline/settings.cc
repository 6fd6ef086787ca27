#include "pipeline/settings.h"

#include <algorithm>

#include "core/fail.h"
#include "io/labels.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "pipeline/keys.h"
#include "pipeline/model_input.h"
#include "pipeline/presets.h"
#include "pipeline/values.h"

namespace foveal {
namespace {

bool has_any(const Entries& entries, std::initializer_list<std::string_view> keys) {
  return std::ranges::any_of(keys, [&](auto key) { return find_entry(entries, key) != nullptr; });
}

void require_known_preprocessing(const Entries& entries) {
  if (has_any(entries, {"preset", "preprocess.fit", "preprocess.resize", "preprocess.channels",
                        "preprocess.divisor", "preprocess.mean", "preprocess.std"})) {
    return;
  }
  std::string presets;
  for (const Preset& preset : all_presets()) {
    presets += fmt::format("\n  {:<22}{}", preset.name, preset.summary);
  }
  fail(ErrorCode::bad_recipe,
       "nothing says how images were prepared in training. Write a recipe with a [preprocess] "
       "table, or choose a --preset:{}",
       presets);
}

void require_one_value_for_gray(const PreprocessOptions& options) {
  const auto is_uniform = [](const auto& values) {
    return std::ranges::count(values, values[0]) == 3;
  };
  if (options.channels == Channels::gray &&
      !(is_uniform(options.mean) && is_uniform(options.std) && is_uniform(options.pad))) {
    fail(ErrorCode::bad_recipe,
         "the input has one channel, so preprocess.mean, std and pad must be one number each");
  }
}

void require_consistent(const PreprocessOptions& options) {
  try {
    ops::validate(options);
  } catch (const Error& error) {
    fail(ErrorCode::bad_recipe, "in [preprocess], {}", error.what());
  }
}

/// A crop_pct with no `fit = "crop"` would otherwise stretch each frame without a word.
void refuse_keys_of_other_fits(const Entries& entries, const PreprocessOptions& options) {
  const PreprocessOptions usual;
  const auto check = [&](std::string_view key, auto member, bool applies, std::string_view fits) {
    const Entry* entry = find_entry(entries, key);
    if (entry != nullptr && !applies && options.*member != usual.*member) {
      entry->reject(fmt::format("has no effect unless preprocess.fit is {}", fits));
    }
  };
  using P = PreprocessOptions;
  const Fit fit = options.fit;
  const bool pads = fit == Fit::letterbox || ops::follows_frame(fit);
  check("preprocess.crop_pct", &P::crop_pct, fit == Fit::crop, "crop");
  check("preprocess.crop_mode", &P::crop_mode, fit == Fit::crop, "crop");
  check("preprocess.crop_rounding", &P::crop_rounding, fit == Fit::crop, "crop");
  check("preprocess.short_side", &P::short_side, fit == Fit::crop || fit == Fit::short_side,
        "crop or short-side");
  check("preprocess.max_side", &P::max_side, fit == Fit::short_side, "short-side");
  check("preprocess.upscale", &P::upscale, fit == Fit::letterbox, "letterbox");
  check("preprocess.anchor", &P::anchor, pads, "letterbox, short-side or none");
  check("preprocess.stride", &P::stride, pads, "letterbox, short-side or none");
}

/// With no scale, an integer input would silently get, say, only zeros and ones.
void require_distinct_levels(const PreprocessOptions& options) {
  for (auto levels : ops::tabulate_elements(options)) {
    std::ranges::sort(levels);
    if (std::ranges::adjacent_find(levels) != levels.end()) {
      fail(ErrorCode::bad_recipe,
           "the input is {}, and the normalised values do not fit it. Set preprocess.scale and "
           "zero_point to the model's, or preprocess.quantize = \"pixels\" to pass the pixel bytes",
           name(options.dtype));
    }
  }
}

}  // namespace

Settings resolve(const Entries& entries) {
  Settings settings;
  settings.tile.enabled = has_table(entries, "tile");
  settings.verdict.enabled = has_table(entries, "verdict");
  const Entry* chosen = find_entry(entries, "preset");
  if (const Preset* preset =
          chosen != nullptr ? find_preset(values::read_word(*chosen)) : nullptr) {
    for (const Entry& entry : preset->entries()) {
      assign(entry, settings);
    }
  }
  for (const Entry& entry : entries) {
    assign(entry, settings);
  }
  return settings;
}

PreprocessOptions resolve_preprocess(const Entries& given, const ModelInfo* model) {
  const Entries entries = model != nullptr ? with_baked_keys(given, *model) : given;
  const Settings settings = resolve(entries);
  require_known_preprocessing(settings.baked.frame ? entries : given);
  PreprocessOptions options = settings.preprocess;
  if (!has_any(entries, {"preprocess.fit"})) {
    refuse_keys_of_other_fits(entries, options);
  }
  if (const Entry* reduce = find_entry(entries, "input.reduce");
      settings.reduce > 1 && (options.region != Rect{} || !options.steps.empty())) {
    reduce->reject(
        "cannot go with preprocess.region or steps, which count the whole image's pixels");
  }
  if (ops::follows_frame(options.fit) && !has_any(entries, {"preprocess.size"})) {
    options.size = {};
  }
  if (model != nullptr) {
    fit_to_model(before_baking(*model, resolve_baked(given, *model)), entries, options);
  }
  if (std::min(options.size.width, options.size.height) == 0) {
    if (!ops::follows_frame(options.fit)) {
      fail(ErrorCode::bad_recipe, "no model fixes the input's size; set preprocess.size");
    }
    options.size = {};
  }

  const bool is_integer = size_of(options.dtype) == 1;
  require_consistent(options);
  if ((is_integer && settings.quantize_pixels) || (model != nullptr && model->normalizes)) {
    options = ops::as_pixels(options, options.dtype, options.layout);
  }
  require_one_value_for_gray(options);
  if (is_integer && options.quantization == Quantization() &&
      !has_any(entries, {"preprocess.scale"})) {
    require_distinct_levels(options);
  }
  return options;
}

std::vector<std::string> resolve_labels(const Settings& settings, const ModelInfo& model) {
  if (!settings.labels_file.empty()) {
    return read_labels(settings.labels_file);
  }
  if (!settings.labels.empty()) {
    return settings.labels;
  }
  for (const char* key : {"names", "id2label", "labels", "classes"}) {
    if (const auto found = model.metadata.find(key); found != model.metadata.end()) {
      return parse_labels(found->second,
                          fmt::format("{} (metadata '{}')", settings.model.string(), key));
    }
  }
  return {};
}

}  // namespace foveal
