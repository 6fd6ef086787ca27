#include "bringup/teach/teach.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "bank/witness.h"
#include "bringup/markup/html.h"
#include "bringup/recipe_files.h"
#include "bringup/teach/backbone.h"
#include "bringup/teach/calibration.h"
#include "bringup/teach/images.h"
#include "bringup/teach/inspector.h"
#include "bringup/teach/taught_keys.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/warning_log.h"
#include "graph/onnx_document.h"
#include "io/address.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/folders.h"
#include "pipeline/executors/picture.h"
#include "recipe/stages.h"
#include "tasks/presets.h"

namespace foveal::teach {
namespace {

namespace fs = std::filesystem;

/// Of each kind, on the page.
constexpr std::size_t kMostDrawn = 4;
constexpr int kDrawingSide = 640;

void require_enough(std::size_t images, std::string_view note) {
  require(images >= kFewestImages,
          "teaching needs at least {} different images of good parts, and there {} {}{}; 100 or "
          "more give a false-reject rate of 1 %",
          kFewestImages, images == 1 ? "is" : "are", images, note);
}

OpenModel open_backbone(const Recipe& backbone, const Recipe& stated) {
  Entries entries = backbone.keys().main;
  // The others are about the model that is cut from it.
  std::ranges::copy_if(stated.keys().main, std::back_inserter(entries), [](const Entry& entry) {
    return entry.key == "preset" || is_about_values(entry);
  });
  const fs::path file = read_settings(entries).model.path;
  require(!file.empty(), "the backbone's recipe names no model; set model.path");
  if (detect_model_format(file) != ModelFormat::onnx || count_stages(entries) > 0 ||
      has_table(entries, "baked")) {
    fail(ErrorCode::bad_model,
         "a backbone is one plain ONNX file, and {} is not; teach with the original, and convert, "
         "split or bake the taught recipe",
         file.string());
  }
  std::erase_if(entries, [](const Entry& entry) {
    return entry.key == "run.device" || entry.key == "run.backend" || entry.key == "run.providers";
  });
  OpenModel opened = open_entries(entries, 1, load_model);
  const Entries all = with_preset(opened.entries);
  if (std::ranges::none_of(all, is_about_values)) {
    fail(ErrorCode::bad_recipe,
         "nothing says how {} wants its pixels; give its recipe as --backbone, or add --preset",
         file.string());
  }
  std::ranges::copy_if(backbone.keys().main, std::back_inserter(opened.entries),
                       [](const Entry& entry) { return entry.key.starts_with("run."); });
  return opened;
}

/// One run of the tool. Its files are drafts until the last step.
class Lesson {
 public:
  Lesson(const Options& options, const Progress& progress)
      : options_(options),
        progress_(progress),
        good_(list_good_images(options.good, /*are_picked=*/false)),
        bad_(options.bad.empty() ? options.bad : list_images(options.bad)) {
    report_.asked = options.false_reject;
    report_.copies = drop_copies(good_, bad_);
    require_enough(good_.size(), report_.copies > 0 ? ", not counting copies" : "");
    steps_ = good_.size() + 2 * bad_.size() + Learner::steps_for(good_.size());
  }

  Report run() {
    const WarningLog warnings(/*quiet=*/false);
    prepare(options_.backbone ? *options_.backbone : default_backbone(options_.python));
    learn();
    warn_of_doubts();
    report_.warnings = warnings.messages();
    publish();
    progress_(1, 1);
    return std::move(report_);
  }

 private:
  void step() { progress_(std::min(++done_, steps_ - 1), steps_); }

  void name_files(const Recipe& backbone, bool cuts) {
    const auto beside = [&](const char* extension) {
      return fs::path(options_.output).replace_extension(extension);
    };
    report_.backbone = read_settings(backbone.keys().main).model.path;
    report_.recipe = options_.output;
    report_.model = cuts ? beside(".backbone.onnx") : report_.backbone;
    report_.bank = beside(".bank");
    report_.page = options_.page.empty() ? beside(".html") : options_.page;
    require_output(report_.page, ".html");
    const std::vector inputs = files_of(backbone);
    for (const fs::path& file :
         {report_.recipe, report_.bank, cuts ? report_.model : report_.bank}) {
      require_output(file, file.extension().native());
      refuse_to_overwrite(file, inputs);
    }
  }

  void vet() {
    std::vector<std::string> all = good_;
    all.insert(all.end(), bad_.begin(), bad_.end());
    const Progress part{[&](std::size_t done, std::size_t) { progress_(done, steps_); }};
    const Vetted vetted = vet_images(all, {recipe_, options_.any_size}, part);
    report_.frame = vetted.size;
    // Each would be scored against its twin, which says nothing of new parts.
    for (std::size_t image = 0; std::string& path : std::exchange(good_, {})) {
      if (vetted.repeats[image++]) {
        ++report_.copies;
      } else {
        good_.push_back(std::move(path));
      }
    }
    require_enough(good_.size(), ", not counting further shots of one part");
    done_ = all.size();
    steps_ = done_ + Learner::steps_for(good_.size()) + bad_.size();
  }

  /// Leaves the recipe with its model, and the bank with its layers.
  void prepare(const Recipe& backbone) {
    const fs::path earlier = bank_of(backbone.keys().main);
    name_files(backbone, earlier.empty());
    Entries stated = line_keys_of(options_.output);
    std::ranges::copy(options_.keys.keys().main, std::back_inserter(stated));
    if (!earlier.empty()) {
      recipe_ = taught_recipe(backbone.keys().main, stated);
      vet();
      blank_.layers = bank::read_bank(earlier).layers;
      return;
    }
    const OpenModel whole = open_backbone(backbone, options_.keys);
    recipe_ = taught_recipe(whole.entries, stated);
    vet();
    const Settings settings = read_settings(recipe_.keys().main);
    const Size wanted = wanted_input(settings);
    const fs::path draft = drafts_.path() / report_.model.filename();
    const auto [input, layers] = cut_backbone(whole, wanted, draft);
    require(input == wanted || !settings.preprocess.states_any(settings.preprocess.size),
            "the backbone takes {}x{}, and does not run at {}x{}; leave out the size, or export it "
            "at that one",
            input.width, input.height, wanted.width, wanted.height);
    blank_.layers = layers;
    recipe_ = with_path(recipe_, "model.path", draft)
                  .set("preprocess.size", fmt::format("[{}, {}]", input.width, input.height));
  }

  [[nodiscard]] Size wanted_input(const Settings& settings) const {
    const PreprocessOptions& stated = settings.preprocess;
    if (stated.size != Size{}) {
      return stated.size;
    }
    constexpr int kUsualTile = 320;
    Resolved so_far{.preprocess = stated, .tile = settings.tile};
    so_far.preprocess.size = {kUsualTile, kUsualTile};
    PreprocessOptions unscaled = stated;
    unscaled.fit = Fit::none;
    unscaled.region = picture_area(so_far, report_.frame);
    return input_for(Preprocessor(unscaled).geometry(report_.frame).picture);
  }

  void take_witness(FeatureReader& reader) {
    const Resolved& resolved = reader.resolved();
    const Image first = read_image(good_.front(), resolved.reading.options);
    const Rect area = picture_area(resolved, first.size());
    blank_.witness = bank::make_witness(first, area);
    const bank::Features features = reader.read_witness(blank_.witness);
    for (std::size_t i = 0; i < blank_.layers.size(); ++i) {
      blank_.layers[i].witness = bank::witness_cells(features, i);
    }
    report_.area = area.size();
    report_.input = resolved.preprocess.size;
    std::ranges::transform(blank_.layers, std::back_inserter(report_.layers), bank::describe_shape);
  }

  void learn() {
    FeatureReader reader(recipe_, blank_.layers);
    take_witness(reader);
    const std::function<void()> step = [this] { this->step(); };
    std::optional<Learner> learner(std::in_place, reader, blank_, good_, options_.patches, step);
    const std::vector suspects = take_suspects(Calibration(*learner, report_.asked));
    // They are in the folds' coresets, and cannot be taken out again.
    if (!suspects.empty()) {
      steps_ += Learner::steps_for(good_.size());
      learner.emplace(reader, blank_, good_, options_.patches, step);
    }
    const Calibration calibration(*learner, report_.asked);
    describe_good(*learner, calibration);
    bank_ = calibration.applied_to(learner->bank());
    const Inspector inspector = inspector_for(bank_);
    report_.bank_bytes = fs::file_size(draft_bank());
    report_.left_out = scored(suspects, inspector, std::greater());
    report_.bad = scored(bad_, inspector, std::less());
    estimate_false_rejects();
  }

  std::vector<std::string> take_suspects(const Calibration& calibration) {
    std::vector<std::string> suspects;
    for (std::size_t image = 0; std::string& path : std::exchange(good_, {})) {
      (calibration.looks_bad(image++) ? suspects : good_).push_back(std::move(path));
    }
    if (!suspects.empty()) {
      require_enough(good_.size(), " without those unlike the others, such as " + suspects.front());
    }
    return suspects;
  }

  void estimate_false_rejects() {
    const std::size_t all = good_.size() + report_.left_out.size();
    const std::size_t unlike = report_.unlike().size();
    const std::size_t alike = all - unlike;
    const std::size_t rank = std::max<std::size_t>(rank_for(report_.asked, alike), 1);
    report_.expected = static_cast<double>(rank) / static_cast<double>(alike + 1);
    report_.expected_with_unlike =
        static_cast<double>(rank + unlike) / static_cast<double>(all + 1);
    report_.interval = {share_above(rank, alike).low,
                        share_above(rank + unlike, alike + unlike).high};
    if (rank_for(report_.asked, alike) == 0) {
      warn(fmt::format("{} are too few for a false-reject rate of {}, which needs {}; {}",
                       counted(alike, "image"), percent(report_.asked),
                       parts_needed_for(report_.asked), report_.expectation()));
    }
  }

  [[nodiscard]] fs::path draft_bank() const { return drafts_.path() / "draft.bank"; }

  [[nodiscard]] Inspector inspector_for(const bank::Bank& bank) const {
    bank::write_bank(draft_bank(), bank);
    return Inspector(with_path(recipe_, "decode.bank", draft_bank()));
  }

  void describe_good(const Learner& learner, const Calibration& calibration) {
    std::multimap<double, std::size_t, std::greater<>> worst_first;
    for (std::size_t image = 0; image < good_.size(); ++image) {
      worst_first.emplace(calibration.score(image), image);
    }
    for (const auto& [score, image] : worst_first) {
      ScoredImage& one =
          report_.good.emplace_back(ScoredImage{good_[image], score, calibration.is_unlike(image)});
      if (report_.good.size() <= kMostDrawn) {
        const Inspector others =
            inspector_for(calibration.applied_to(learner.bank_without(image), image));
        one.drawing = markup::shrunk(others.drawing(one.source), kDrawingSide);
      }
    }
  }

  std::vector<ScoredImage> scored(std::span<const std::string> paths, const Inspector& inspector,
                                  const auto& order) {
    std::vector<ScoredImage> images;
    for (const std::string& path : paths) {
      images.push_back(inspector.judge(path));
      step();
    }
    std::ranges::stable_sort(images, order, &ScoredImage::score);
    for (ScoredImage& one : images | std::views::take(kMostDrawn)) {
      one.drawing = markup::shrunk(inspector.drawing(one.source), kDrawingSide);
    }
    return images;
  }

  void warn_of_doubts() const {
    constexpr double kMostShrunk = 4;
    if (const std::vector<ScoredImage>& suspects = report_.left_out; !suspects.empty()) {
      warn(
          fmt::format("leaving out {} unlike the others, such as {}; add any that is a good "
                      "part with `foveal teach --update`",
                      counted(suspects.size(), "image"), suspects.front().source));
    }
    if (const auto odd = std::ranges::count_if(report_.good, &ScoredImage::is_unlike); odd > 0) {
      warn(
          fmt::format("the bank has {} unlike the others, such as {}; if one is a bad part, remove "
                      "it and teach again",
                      counted(odd, "image"), report_.good.front().source));
    }
    const auto pixels = [](Size size) { return static_cast<double>(size.width) * size.height; };
    if (const double shrunk = std::sqrt(pixels(report_.area) / pixels(report_.input));
        shrunk > kMostShrunk) {
      warn(
          fmt::format("the model sees the images {:.1f} times smaller, so it may miss a defect of "
                      "under {:.0f} pixels; for those, teach with --tile, or set preprocess.region",
                      shrunk, 3 * shrunk));
    }
  }

  /// The page comes first, so that a failure there leaves an earlier lesson as it was.
  void publish() {
    const Recipe recipe =
        with_path(with_path(recipe_, "model.path", report_.model), "decode.bank", report_.bank);
    report_.toml = masking_each_line(recipe.to_toml());
    write_file(report_.page, bytes_of(to_html(report_)));
    for (const fs::path& file : {onnx_weights_file(report_.model), report_.model}) {
      if (const fs::path draft = drafts_.path() / file.filename(); fs::exists(draft)) {
        write_file(file, InputFile(draft, ErrorCode::bad_file).whole());
      }
    }
    bank::write_bank(report_.bank, bank_);
    recipe.save(report_.recipe);
  }

  const Options& options_;
  const Progress& progress_;
  std::vector<std::string> good_;
  std::vector<std::string> bad_;
  std::size_t steps_ = 0;
  std::size_t done_ = 0;
  ScratchFolder drafts_;
  Recipe recipe_;
  /// With its layers and its witness.
  bank::Bank blank_;
  bank::Bank bank_;
  Report report_;
};

}  // namespace

std::vector<ScoredImage> Report::unlike() const {
  std::vector all = left_out;
  std::ranges::copy_if(good, std::back_inserter(all), &ScoredImage::is_unlike);
  return all;
}

std::string Report::expectation() const {
  return fmt::format("expect {}{}", percent(expected),
                     expected_with_unlike > expected
                         ? fmt::format(", or {} if the unlike images are good parts",
                                       percent(expected_with_unlike))
                         : "");
}

PartScores Report::scores() const {
  PartScores all;
  std::ranges::transform(good, std::back_inserter(all.good), &ScoredImage::score);
  std::ranges::transform(bad, std::back_inserter(all.bad), &ScoredImage::score);
  return all;
}

std::vector<Tradeoff> Report::tradeoffs() const {
  // As they are printed, and so that no more escape than is shown.
  const auto cut = [](double score) { return std::ceil(score * 1000 - 1) / 1000; };
  const PartScores all = scores();
  std::vector<Tradeoff> rows;
  if (bad.empty()) {
    return rows;
  }
  rows.push_back(all.at(threshold));
  // Where the recipe's own rules let more through, the scores alone promise nothing.
  if (const std::size_t escapes = std::ranges::count_if(bad, &ScoredImage::is_ok);
      std::exchange(rows.front().escapes.count, escapes) < escapes) {
    return rows;
  }
  const double lowest = cut(bad.front().score);
  for (const double rate : {0.02, 0.05, 0.1, 0.2, 1.0}) {
    const double other = rate < 1 ? std::max(cut(all.threshold_for(rate)) + 0.001, lowest) : lowest;
    if (const Tradeoff row = all.at(other); row.escapes.count < rows.back().escapes.count) {
      rows.push_back(row);
    }
  }
  return rows;
}

Report teach(const Options& options, const Progress& progress) {
  constexpr double kLeastRate = 1e-6;
  constexpr double kMostRate = 0.25;
  constexpr int kFewestPatches = 64;
  constexpr int kMostTaught = bank::kMostPatches / 4;
  require(!options.output.empty(), "name the recipe to write, as in -o part.toml");
  require_output(options.output, ".toml");
  require(options.false_reject >= kLeastRate && options.false_reject <= kMostRate,
          "the false-reject rate is a share from {} to {}, such as 0.01 for 1 %, and not {}",
          kLeastRate, kMostRate, options.false_reject);
  require(options.patches >= kFewestPatches && options.patches <= kMostTaught,
          "a bank has {} to {} patches for each view, and not {}", kFewestPatches, kMostTaught,
          options.patches);
  require_teachable(options.keys.keys().main);
  return Lesson(options, progress).run();
}

}  // namespace foveal::teach
