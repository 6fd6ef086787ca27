#include "bringup/match/match.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "bringup/match/diagnosis.h"
#include "bringup/match/normalization.h"
#include "bringup/match/writing.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/text.h"
#include "io/files.h"
#include "pipeline/loading/open_model.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/preprocessing/resolve.h"
#include "pipeline/settings.h"

namespace foveal::match {
namespace {

/// The recipe that came with the image.
struct Given {
  Recipe::Keys keys;
  Settings settings;
  /// Unset if the recipe does not say how to preprocess.
  std::optional<PreprocessOptions> options;
  std::optional<ModelInfo> model;
};

Given read_given(const Recipe& recipe) {
  Given given{recipe.keys()};
  Entries entries = given.keys.main;
  if (find_entry(entries, "model.path") != nullptr) {
    try {
      const OpenModel opened = open_model(recipe, 1);
      entries = opened.entries;
      given.model = opened.model->info();
    } catch (const Error& error) {
      warn(fmt::format("going on without the recipe's model, because {}", error.what()));
    }
  }
  given.settings = read_settings(entries);
  if (std::ranges::any_of(entries, [](const Entry& entry) {
        return entry.key == "preset" || entry.key.starts_with("preprocess.");
      })) {
    try {
      given.options = resolve_preprocess(entries, given.model ? &*given.model : nullptr);
    } catch (const Error& error) {
      warn(fmt::format("comparing with the recipe's keys as they stand, because {}", error.what()));
      given.options = given.settings.preprocess;
    }
  }
  return given;
}

/// Makes the given options give the tensor's layout and type where it is the model that fixes its
/// own: training code knows nothing of a later conversion. Returns the keys to leave to the model.
std::vector<std::string_view> set_conversion_aside(Given& given, const Target& target) {
  if (!given.model) {
    return {};
  }
  // Against a bare model, any preprocessing shows what the model fixes.
  PreprocessOptions fixed;
  try {
    fit_to_model(*given.model, {}, fixed);
  } catch (const Error&) {
    return {};  // Its layout is open, or it takes no image; the finished recipe is checked anyway.
  }
  std::vector<std::string_view> keys;
  if (fixed.layout != target.layout) {
    keys.emplace_back("preprocess.layout");
  }
  if (fixed.dtype != target.dtype) {
    keys.insert(keys.end(), {"preprocess.dtype", "preprocess.scale", "preprocess.zero_point",
                             "preprocess.quantize"});
  }
  if (given.options) {
    given.options->layout = target.layout;
    if (std::exchange(given.options->dtype, target.dtype) != target.dtype) {
      copy_normalization(given.settings.preprocess, *given.options);
    }
  }
  return keys;
}

/// The image as the file stores it, if that is not upright.
using ReadStored = std::function<std::optional<ImageView>()>;

/// What to try, in turn.
std::vector<std::function<std::optional<View>()>> list_views(const ImageView& upright,
                                                             const ReadStored& read_stored,
                                                             const Given& given) {
  const bool exif = given.settings.input.exif;
  const auto seen = [=](bool turned, const PreprocessOptions& framing) {
    return [=]() -> std::optional<View> {
      const std::optional stored = turned && exif ? std::nullopt : read_stored();
      // Where EXIF changes nothing, the given recipe's word on it stands.
      if (!stored && turned != exif) {
        return std::nullopt;
      }
      return View{stored && !turned ? *stored : upright, turned, framing};
    };
  };
  std::vector<std::function<std::optional<View>()>> views;
  const PreprocessOptions& stated = given.settings.preprocess;
  if (stated.region != Rect{} || stated.rotate != 0 || stated.flip != Flip::none ||
      !stated.steps.empty()) {
    views.emplace_back(seen(exif, {.region = stated.region,
                                   .rotate = stated.rotate,
                                   .flip = stated.flip,
                                   .steps = stated.steps}));
  }
  views.emplace_back(seen(exif, {}));
  views.emplace_back(seen(!exif, {}));
  views.emplace_back(seen(exif, {.flip = Flip::horizontal}));
  views.emplace_back(seen(exif, {.flip = Flip::vertical}));
  return views;
}

/// Replaces `best` if this view and target come clearly nearer, and not by chance.
void search_view(const View& view, const Target& target, const Given& given,
                 std::optional<Search>& best) {
  Search search(view, target, given.options ? &*given.options : nullptr);
  if (best && (best->found() || search.promise() > best->promise())) {
    return;
  }
  search.run();
  const Mapping& mapping = search.trials.front().mapping;
  if (!best || mapping.agreement < best->trials.front().mapping.agreement ||
      mapping.unexplained < std::min(best->trials.front().mapping.unexplained, kSamePicture)) {
    best = std::move(search);
  }
}

Search search_all(const ImageView& upright, const ReadStored& read_stored,
                  const std::vector<Target>& targets, const Given& given,
                  const Progress& progress) {
  const std::vector views = list_views(upright, read_stored, given);
  std::optional<Search> best;
  for (std::size_t i = 0; i < views.size() && !(best && best->found()); ++i) {
    progress(i, views.size());
    const std::optional<View> view = views[i]();
    if (!view) {
      continue;
    }
    try {
      for (const Target& target : targets) {
        search_view(*view, target, given, best);
      }
    } catch (const Error& error) {
      if (view->framing.region == Rect{} && view->framing.steps.empty()) {
        throw;
      }
      warn(fmt::format("going on without the recipe's region and steps, because {}", error.what()));
    }
  }
  progress(views.size(), views.size());
  return std::move(best.value());  // NOLINT(bugprone-unchecked-optional-access): one always runs.
}

std::vector<Difference> differences_from(const Given& given, const PreprocessOptions& stated,
                                         const PreprocessOptions& found, bool exif) {
  std::vector<Difference> list;
  if (given.settings.input.exif != exif) {
    list.push_back({"input.exif", fmt::to_string(!exif), fmt::to_string(exif)});
  }
  if (given.settings.input.reduce > 1) {
    list.push_back({"input.reduce", fmt::to_string(given.settings.input.reduce), "1"});
  }
  std::ranges::copy(differences(stated, found), std::back_inserter(list));
  return list;
}

void warn_of(const std::vector<Doubt>& doubts) {
  std::string assumed;
  for (const Doubt& doubt : doubts) {
    assumed += fmt::format("{}{} = {}", assumed.empty() ? "" : ", ", doubt.key, doubt.taken);
  }
  if (!doubts.empty()) {
    warn("this image cannot tell some keys, so the recipe assumes " + assumed);
  }
}

void warn_unless_it_suits(const Recipe& recipe, const ModelInfo& model, const Search& search) {
  try {
    const Size size = Preprocessor(resolve_preprocess(recipe.keys().main, &model))
                          .geometry(search.view.image.size())
                          .tensor;
    if (size != search.target->size) {
      warn(fmt::format("the recipe's model takes {}x{}, which is not the tensor's size", size.width,
                       size.height));
    }
  } catch (const Error& error) {
    warn(fmt::format("the recipe needs mending before its model can run: {}", error.what()));
  }
}

Report match_views(const ImageView& upright, const ReadStored& read_stored, const Tensor& tensor,
                   const Options& options, const Progress& progress) {
  const std::vector<Target> targets = read_targets(tensor);
  Given given = read_given(options.recipe.value_or(Recipe()));
  const Search search = search_all(upright, read_stored, targets, given, progress);
  std::vector<std::string_view> kept = set_conversion_aside(given, *search.target);
  const Choice choice = choose(search, given.options ? &*given.options : nullptr);

  Report report{.dtype = tensor.dtype(), .shape = tensor.shape()};
  report.settings =
      settings_to_write(choice.options, given.model && given.model->metadata.contains("stride"));
  if (!search.view.exif) {
    report.settings.insert(report.settings.begin(), {"input.exif", "false"});
  }
  // What is judged is the text that will be written, read back.
  const std::vector<std::string_view> steps(choice.options.steps.empty() ? 0 : 1,
                                            "preprocess.steps");
  const Recipe whole = rewrite(given.keys, report.settings, steps);
  judge(search, choice, resolve_preprocess(whole.keys().main, nullptr), report);

  kept.insert(kept.end(), steps.begin(), steps.end());
  if (choice.options.fit == Fit::letterbox) {
    // It changes no pixel, so the tensor says nothing about it.
    kept.emplace_back("preprocess.gain");
  }
  report.recipe = rewrite(given.keys, report.settings, kept);
  if (report.verdict == Verdict::far) {
    return report;
  }
  report.preset = choice.preset;
  if (!options.recipe && !report.preset.empty()) {
    report.recipe.set("preset", report.preset);
  }
  if (given.options) {
    report.differences = differences_from(given, *given.options, choice.options, search.view.exif);
  }
  report.doubts = list_doubts(search, choice, given.settings.preprocess.flip);
  warn_of(report.doubts);
  if (given.model) {
    warn_unless_it_suits(report.recipe, *given.model, search);
  }
  return report;
}

bool are_equal(const Image& one, const Image& other) {
  return one.size() == other.size() && std::memcmp(one.row(0), other.row(0), buffer_size(one)) == 0;
}

}  // namespace

std::string_view name(Verdict verdict) {
  constexpr std::array kNames{"exact", "rounding", "close", "far"};
  return kNames[static_cast<int>(verdict)];
}

Report match(const ImageView& image, const Tensor& tensor, const Options& options,
             const Progress& progress) {
  return match_views(image, [] { return std::nullopt; }, tensor, options, progress);
}

Report match(const std::filesystem::path& image, const Tensor& tensor, const Options& options,
             const Progress& progress) {
  InputFile file(image, ErrorCode::bad_image);
  const std::span bytes = file.whole();
  const auto decode = [&](bool exif) {
    ReadOptions reading = options.recipe ? options.recipe->read_options() : ReadOptions();
    reading.exif = exif;
    reading.keep_depth = false;
    try {
      return decode_image(bytes, reading);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", file.name(), error.what());
    }
  };
  const Image upright = decode(true);
  std::optional<Image> stored;
  const auto read_stored = [&]() -> std::optional<ImageView> {
    if (!stored) {
      stored = decode(false);
    }
    return are_equal(*stored, upright) ? std::nullopt : std::optional<ImageView>(*stored);
  };
  return match_views(upright, read_stored, tensor, options, progress);
}

}  // namespace foveal::match
