#include "bringup/match/choice.h"

#include <algorithm>
#include <cmath>

#include "bringup/match/normalization.h"
#include "bringup/match/writing.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "pipeline/settings.h"
#include "tasks/presets.h"

namespace foveal::match {
namespace {

/// What the search allows, with no normalisation or pad yet. The commonest come first.
std::vector<Choice> list_choices(const Search& search) {
  std::vector<std::pair<std::size_t, const Trial*>> pairs;
  for (const Trial& trial : search.trials) {
    for (const std::size_t recipe : search.fits.placements[trial.placement].recipes) {
      pairs.emplace_back(recipe, &trial);
    }
  }
  std::ranges::sort(pairs);
  std::vector<Choice> choices;
  choices.reserve(pairs.size());
  for (const auto& [recipe, trial] : pairs) {
    choices.push_back({search.options_for(recipe, *trial), trial});
  }
  return choices;
}

bool shows_padding(const Choice& choice) {
  return choice.trial->mapping.channels.front().padding.has_value();
}

/// `prior` may be null. Its normalisation is kept if it is at least as accurate as `enough`.
Choice complete(Choice choice, const PreprocessOptions* prior, Accuracy enough) {
  PreprocessOptions& options = choice.options;
  const Mapping& mapping = choice.trial->mapping;
  const bool is_gray = options.channels == Channels::gray;
  const auto suits = [&](const auto& values) {
    return !is_gray || std::ranges::count(values, values[0]) == 3;
  };
  if (prior != nullptr) {
    copy_normalization(*prior, options);
  }
  if (prior == nullptr || !suits(prior->mean) || !suits(prior->std) ||
      accuracy_of(options, mapping) > enough) {
    snap_normalization(mapping, prior, options);
  }
  if (shows_padding(choice)) {
    snap_pad(mapping, options);
  } else if (prior != nullptr && can_pad(*prior) && suits(prior->pad) && !prior->keep_depth) {
    options.pad = prior->pad;
  } else {
    options.pad.fill(options.fit == Fit::letterbox ? 114 : 0);
  }
  return choice;
}

const Choice& nearest_to(const PreprocessOptions& prior, const std::vector<Choice>& choices) {
  const bool shares_fit = std::ranges::any_of(
      choices, [&](const Choice& choice) { return choice.options.fit == prior.fit; });
  const Fit fit = shares_fit ? prior.fit : choices.front().options.fit;
  const Choice* nearest = &choices.front();
  std::size_t least = SIZE_MAX;
  for (const Choice& choice : choices) {
    if (choice.options.fit != fit) {
      continue;
    }
    // Between two fits, a key that only one of them has says nothing.
    const std::size_t apart =
        shares_fit ? distance(prior, choice.options) : differences(prior, choice.options).size();
    if (apart < least) {
      least = apart;
      nearest = &choice;
    }
  }
  return *nearest;
}

/// A preset as it would serve a model that takes what `like` gives.
PreprocessOptions adapt(const Preset& preset, const PreprocessOptions& like) {
  const Settings settings = read_settings(preset.entries());
  PreprocessOptions options = settings.preprocess;
  options.size = like.size;
  options.stride = like.stride;
  options.pillow = like.pillow;
  options.layout = like.layout;
  options.dtype = like.dtype;
  options.channels = like.channels == Channels::gray ? like.channels : options.channels;
  return size_of(like.dtype) == 1 && settings.preprocess.quantize_pixels
             ? ops::as_pixels(options, like.dtype, like.layout)
             : options;
}

/// Whether all that differs is what a model fixes: a quantisation is one such thing.
bool is_preset(const Preset& preset, const PreprocessOptions& options) {
  PreprocessOptions adapted = adapt(preset, options);
  if (!passes_pixels(adapted) && !passes_pixels(options)) {
    adapted.quantization = options.quantization;
  }
  return distance(adapted, options) == 0;
}

std::string advice_for(std::string_view key) {
  key.remove_prefix(key.find('.') + 1);
  if (key == "channels") {
    return "an image in colour would tell";
  }
  if (key == "resize") {
    return "an image that is not resized by a whole ratio would tell";
  }
  if (key == "pillow") {
    return "a large image three times as tall as wide would tell, as does PIL.__version__";
  }
  if (key == "upscale") {
    return "an image that is smaller than the tensor would tell";
  }
  if (key == "max_side") {
    return "a very wide image would tell";
  }
  return key.ends_with("rounding") ? "an image of another size may tell"
                                   : "an image of another shape would tell";
}

void add_doubt(const Difference& difference, std::vector<Doubt>& doubts) {
  constexpr std::size_t kMostOthers = 5;
  auto doubt = std::ranges::find(doubts, difference.key, &Doubt::key);
  if (doubt == doubts.end()) {
    doubt =
        doubts.insert(doubt, {difference.key, difference.given, {}, advice_for(difference.key)});
  }
  if (doubt->others.size() < kMostOthers &&
      std::ranges::count(doubt->others, difference.found) == 0) {
    doubt->others.push_back(difference.found);
  }
}

/// A border crop that resizes to the tensor's size is a letterbox, to within a pixel.
bool is_letterbox_by_crop(const PreprocessOptions& options) {
  const Size size = options.size;
  return options.fit == Fit::crop && options.crop_mode == CropMode::border &&
         (options.short_side == 0 ? options.crop_pct == 1
                                  : size == Size{options.short_side, options.short_side});
}

void add_doubts_of_fit(const Search& search, const Choice& choice, std::vector<Doubt>& doubts) {
  std::vector<std::pair<std::size_t, PreprocessOptions>> rivals;
  for (const Choice& other : list_choices(search)) {
    if (other.options.resize == choice.options.resize &&
        other.options.pillow == choice.options.pillow &&
        other.options.channels == choice.options.channels &&
        (choice.options.fit != Fit::letterbox || !is_letterbox_by_crop(other.options))) {
      PreprocessOptions rival = other.options;
      copy_normalization(choice.options, rival);
      rival.pad = choice.options.pad;
      rivals.emplace_back(distance(choice.options, rival), rival);
    }
  }
  // Of several spellings of one rule, the one that is most like the choice speaks for all.
  std::ranges::stable_sort(rivals, {}, [](const auto& rival) { return rival.first; });
  const auto behaviour = [](PreprocessOptions options) {
    options.region = {};
    options.steps.clear();
    return behaviour_of(options);
  };
  std::vector<std::vector<Rect>> known{behaviour(choice.options)};
  for (const auto& [apart, rival] : rivals) {
    std::vector<Rect> its = behaviour(rival);
    if (std::ranges::find(known, its) != known.end()) {
      continue;
    }
    known.push_back(std::move(its));
    // Under another fit or crop mode, the other keys mean something else.
    std::string_view only =
        rival.crop_mode != choice.options.crop_mode ? "preprocess.crop_mode" : "";
    only = rival.fit != choice.options.fit ? "preprocess.fit" : only;
    for (const Difference& difference : differences(choice.options, rival)) {
      if (only.empty() || difference.key == only) {
        add_doubt(difference, doubts);
      }
    }
  }
}

bool is_standardized(const Target& target) {
  Moments moments;
  for (const float value : target.values) {
    moments.add(0, value);
  }
  return std::abs(moments.y / moments.n) < 1e-3 &&
         std::abs(moments.scatter() / moments.n - 1) < 2e-3;
}

void add_doubts_of_values(const Search& search, const Choice& choice, Flip stated,
                          std::vector<Doubt>& doubts) {
  const PreprocessOptions& options = choice.options;
  const std::vector<Setting> settings = settings_of(options);
  const auto add = [&](const std::string& key, const char* advice) {
    const auto setting = std::ranges::find(settings, key, &Setting::key);
    if (setting != settings.end()) {
      doubts.push_back({key, setting->value, {}, advice});
    }
  };
  if (options.flip != Flip::none && options.flip != stated) {
    add("preprocess.flip", "if the flip is a random augmentation, remove the key");
  }
  if (!shows_padding(choice)) {
    add("preprocess.pad", "an image that gets padded would tell");
  }
  const bool is_flat = std::ranges::any_of(choice.trial->mapping.channels,
                                           [](const auto& map) { return map.levels.size() == 1; });
  if (is_flat || is_standardized(*search.target)) {
    for (const char* key : {"preprocess.mean", "preprocess.std"}) {
      add(key, is_flat ? "a channel has only one value, and a photograph would tell"
                       : "the tensor's own mean is 0 and its deviation 1, so each image may be "
                         "scaled by its own statistics, which no recipe does");
    }
  }
  add("preprocess.scale",
      "8-bit elements show the normalisation and the quantisation only together; the tensor from "
      "before it was quantised would tell");
}

}  // namespace

Choice choose(const Search& search, const PreprocessOptions* given) {
  const std::vector<Choice> choices = list_choices(search);
  Choice best = complete(given != nullptr ? nearest_to(*given, choices) : choices.front(), given,
                         Accuracy::within_tolerance);
  const Accuracy reached = accuracy_of(best.options, best.trial->mapping);
  for (const Preset& preset : all_presets()) {
    if (preset.is_only_by_name) {
      continue;
    }
    Choice candidate = best;
    const Fit fit = read_settings(preset.entries()).preprocess.fit;
    const auto like =
        std::ranges::find(choices, fit, [](const auto& one) { return one.options.fit; });
    // A size that evidently follows from the image's is not taken for a preset's stretch.
    const bool is_free = given == nullptr && !ops::follows_frame(best.options.fit);
    if (is_free && like != choices.end()) {
      const PreprocessOptions prior = adapt(preset, like->options);
      candidate = complete(nearest_to(prior, choices), &prior, reached);
    }
    if (is_preset(preset, candidate.options)) {
      candidate.preset = preset.name;
      return candidate;
    }
  }
  return best;
}

std::vector<Doubt> list_doubts(const Search& search, const Choice& choice, Flip stated) {
  std::vector<Doubt> doubts;
  add_doubts_of_fit(search, choice, doubts);
  for (const Trial& trial : search.trials) {
    PreprocessOptions rival = choice.options;
    rival.resize = trial.resize;
    rival.pillow = trial.pillow;
    rival.channels = trial.channels;
    for (const Difference& difference : differences(choice.options, rival)) {
      add_doubt(difference, doubts);
    }
  }
  add_doubts_of_values(search, choice, stated, doubts);
  return doubts;
}

}  // namespace foveal::match
