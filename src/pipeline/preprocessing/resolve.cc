#include "pipeline/preprocessing/resolve.h"

#include <algorithm>
#include <string>

#include "core/fail.h"
#include "ops/device/preprocessor.h"
#include "ops/fit.h"
#include "ops/normalize.h"
#include "ops/plan.h"
#include "pipeline/preprocessing/model_input.h"
#include "tasks/presets.h"

namespace foveal {
namespace {

void require_known_preprocessing(const Settings& settings) {
  const auto& stated = settings.preprocess;
  if (!settings.model.preset.empty() ||
      stated.states_any(stated.fit, stated.resize, stated.channels, stated.divisor, stated.mean,
                        stated.std)) {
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
void refuse_keys_of_other_fits(const Stated<PreprocessSettings>& options) {
  const PreprocessOptions usual;
  const auto check = [&](auto member, bool applies, std::string_view fits) {
    const Entry* entry = options.entry_of(options.*member);
    if (entry != nullptr && !applies && options.*member != usual.*member) {
      entry->reject(fmt::format("has no effect unless preprocess.fit is {}", fits));
    }
  };
  using P = PreprocessOptions;
  const Fit fit = options.fit;
  const bool pads = fit == Fit::letterbox || ops::follows_frame(fit);
  check(&P::crop_pct, fit == Fit::crop, "crop");
  check(&P::crop_mode, fit == Fit::crop, "crop");
  check(&P::crop_rounding, fit == Fit::crop, "crop");
  check(&P::short_side, fit == Fit::crop || fit == Fit::short_side, "crop or short-side");
  check(&P::max_side, fit == Fit::short_side, "short-side");
  check(&P::upscale, fit == Fit::letterbox, "letterbox");
  check(&P::anchor, pads, "letterbox, short-side or none");
  check(&P::stride, pads || fit == Fit::line, "letterbox, short-side, line or none");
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

PreprocessOptions resolve_preprocess(const Entries& given, const ModelInfo* model) {
  const Entries entries = model != nullptr ? with_baked_keys(given, *model) : given;
  const Settings settings = read_settings(entries);
  const auto& stated = settings.preprocess;
  require_known_preprocessing(settings.baked.frame ? settings : read_settings(given));
  PreprocessOptions options = stated;
  if (!stated.states_any(stated.fit)) {
    refuse_keys_of_other_fits(stated);
  }
  if (const Entry* reduce = settings.input.entry_of(settings.input.reduce);
      settings.input.reduce > 1 && (options.region != Rect{} || !options.steps.empty())) {
    reduce->reject(
        "cannot go with preprocess.region or steps, which count the whole image's pixels");
  }
  if (ops::follows_frame(options.fit) && !stated.states_any(stated.size)) {
    options.size = {};
  }
  if (model != nullptr) {
    fit_to_model(before_baking(*model, resolve_baked(given, *model)), stated, options);
  }
  if (std::min(options.size.width, options.size.height) == 0) {
    if (!ops::follows_frame(options.fit)) {
      fail(ErrorCode::bad_recipe, "no model fixes the input's size; set preprocess.size");
    }
    options.size = {};
  }

  const bool is_integer = size_of(options.dtype) == 1;
  require_consistent(options);
  if ((is_integer && stated.quantize_pixels) || (model != nullptr && model->normalizes)) {
    options = ops::as_pixels(options, options.dtype, options.layout);
  }
  require_one_value_for_gray(options);
  if (is_integer && options.quantization == Quantization() &&
      !stated.states_any(stated.quantization.scale)) {
    require_distinct_levels(options);
  }
  return options;
}

Device place_preprocessing(const Settings& settings, PreprocessOptions resolved, bool is_baked,
                           std::string_view model_device) {
  if (const auto& stated = settings.preprocess; !stated.has_auto_device) {
    if (stated.device.kind != Device::Kind::cpu && is_baked) {
      stated.entry_of(stated.device)
          ->reject("must be cpu, since this model does its own preprocessing");
    }
    return stated.device;
  }
  if (!model_device.starts_with("cuda") || is_baked) {
    return {};
  }
  resolved.device = {Device::Kind::cuda, settings.run.device_index};
  try {
    ops::device::require_kernels(resolved);
    require_device(resolved.device);
    return resolved.device;
  } catch (const Error& error) {
    warn(fmt::format("preprocessing on the CPU, because {}", error.what()));
    return {};
  }
}

void require_device(Device device) {
  if (device.kind != Device::Kind::cpu) {
    ops::device::open_queue(device);
  }
}

}  // namespace foveal
