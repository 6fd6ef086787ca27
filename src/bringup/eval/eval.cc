#include "bringup/eval/eval.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>

#include "api/engine_impl.h"
#include "api/keys.h"
#include "bringup/eval/line_scores.h"
#include "bringup/eval/splits.h"
#include "bringup/eval/tally.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/text.h"
#include "engine/scheduler.h"
#include "foveal/request.h"
#include "io/decode_file.h"
#include "line/loaded_recipe.h"
#include "pipeline/loading/open_model.h"
#include "pipeline/settings.h"
#include "recipe/writer.h"
#include "results/field.h"
#include "sources/source.h"
#include "tasks/decoding.h"

namespace foveal::eval {
namespace {

namespace fs = std::filesystem;

/// What must be known of a model before its labels are read and its thresholds are lowered.
struct Subject {
  /// Without fallbacks, whose keys would override those that are set for the evaluation.
  Recipe recipe;
  ModelSettings model;
  Decoding decoding;
  /// The finest that its results have.
  Basis basis;
  std::size_t points = 0;
  bool gives_one_score = false;
};

Basis basis_of(const Decoding& decoding) {
  if (has_field(decoding.fields, "anomaly")) {
    return Basis::verdicts;
  }
  // Blobs have no scores to rank, so their segmenter is measured.
  if (decoding.reporting.finds_blobs) {
    return Basis::pixels;
  }
  const std::string& finest = decoding.fields.back().name;
  for (const auto& [field, basis] : {std::pair("classes", Basis::classes),
                                     {"boxes", Basis::boxes},
                                     {"instance_masks", Basis::masks},
                                     {"keypoints", Basis::keypoints},
                                     {"corners", Basis::corners},
                                     {"mask", Basis::pixels}}) {
    if (finest == field) {
      return basis;
    }
  }
  fail(ErrorCode::bad_recipe, "eval has no metric for this model's {}", finest);
}

Subject look_at(const Recipe& recipe) {
  const LoadedRecipe loaded(open_model(recipe, 1));
  const Decoding& decoding = loaded.resolved.decoding;
  const Basis basis = basis_of(decoding);
  const auto is_one_value = [](const TensorInfo& output) {
    return !output.shape.empty() && output.shape.back() == 1 && std::ranges::max(output.shape) == 1;
  };
  return {recipe.keys().fallbacks.empty()
              ? recipe
              : Recipe::parse(write_recipe({loaded.entries}, all_keys(), {})),
          read_settings(loaded.entries).model,
          decoding,
          basis,
          basis == Basis::keypoints
              ? static_cast<std::size_t>(decoding.fields.back().arrays[0].shape[0])
              : 0,
          basis == Basis::classes && decoding.labels.size() != 2 &&
              std::ranges::all_of(loaded.model->info().outputs, is_one_value)};
}

std::optional<Thresholds> thresholds_of(const Subject& subject, const Options& options) {
  if (subject.basis == Basis::classes || subject.basis == Basis::pixels) {
    return std::nullopt;
  }
  const Reporting& reporting = subject.decoding.reporting;
  const float floor = reporting.score_floor.value_or(0);
  if (options.score < floor) {
    warn(fmt::format(
        "the model's own suppression drops every score up to {}, so mAP counts from there and is "
        "lower than in training; export it without NMS for that figure",
        floor));
  }
  return Thresholds{std::max<double>(options.score, floor), reporting.threshold};
}

/// Suppression takes the best box first, so a lower threshold changes none of the boxes above it.
Recipe with_all_answers(const Subject& subject, const std::optional<Thresholds>& thresholds) {
  Recipe recipe = subject.recipe;
  if (thresholds) {
    return recipe.set("decode.score",
                      fmt::to_string(std::min(thresholds->map, thresholds->counts)));
  }
  if (subject.basis == Basis::pixels) {
    return subject.decoding.reporting.finds_blobs ? recipe.set("decode.blobs", "false") : recipe;
  }
  if (recipe.get("decode.score")) {
    recipe.set("decode.score", "0");
  }
  return recipe.set("decode.top_k", "5");
}

/// Nothing if no image has labels.
std::optional<Dataset> read_objects(const fs::path& data, const Needs& needs,
                                    ClassMatcher& classes) {
  const Options& options = needs.options;
  if (!fs::is_directory(data) && !is_data_yaml(data)) {
    require(options.split.empty(), "--split does not go with a COCO file");
    return read_coco_labels(data, options.images, needs, classes);
  }
  require(options.images.empty(), "--images goes with a COCO file, and {} is {}", data.native(),
          is_data_yaml(data) ? "none" : "a folder");
  if (std::optional dataset = read_labelled_images(data, needs, classes)) {
    return dataset;
  }
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry :
       is_data_yaml(data) ? fs::directory_iterator() : fs::directory_iterator(data)) {
    if (entry.path().extension() == ".json") {
      files.push_back(entry.path());
    }
  }
  return files.size() == 1 ? std::optional(read_coco_labels(files.front(), {}, needs, classes))
                           : std::nullopt;
}

/// Labels that have only boxes measure only boxes.
Basis basis_for(const Dataset& dataset, Basis wanted) {
  const auto suits = [&](const Object& object) {
    return wanted == Basis::keypoints ? !object.keypoints.empty() : object.has_outline();
  };
  const Sample* lacking = nullptr;
  bool has_any = false;
  for (const Sample& sample : dataset.samples) {
    has_any |= std::ranges::any_of(sample.objects, suits);
    lacking = lacking != nullptr || std::ranges::all_of(sample.objects, suits) ? lacking : &sample;
  }
  if (lacking == nullptr || wanted == Basis::classes || wanted == Basis::boxes ||
      (has_any && wanted == Basis::keypoints)) {
    return wanted;
  }
  if (has_any || wanted == Basis::pixels) {
    fail(ErrorCode::bad_file, "{}: an object's label has only a box, and {} need its outline",
         lacking->path, name(wanted));
  }
  warn(fmt::format("the labels have only boxes, so the model's {} are not measured", name(wanted)));
  return Basis::boxes;
}

/// Nothing where the parts `are_sorted`, and their folders are all the labels that they have.
std::optional<Dataset> read_dataset(const fs::path& data, const Subject& subject,
                                    const Options& options, bool are_sorted, Report& report) {
  if (are_sorted && (subject.basis == Basis::verdicts || subject.gives_one_score)) {
    return std::nullopt;
  }
  require(subject.basis != Basis::verdicts,
          "an anomaly model is measured by its verdicts, on a folder that has good/ or ok/ beside "
          "folders of bad parts; {} has none, or verdict.enabled is off",
          data.native());
  if (subject.gives_one_score) {
    fail(ErrorCode::bad_recipe, "the model gives one score, and top-1 needs one for each class");
  }
  ClassMatcher classes(subject.decoding.labels, subject.model.labels_file, options);
  std::optional<Dataset> found;
  if (subject.basis == Basis::classes) {
    require(fs::is_directory(data) && options.images.empty() && options.split.empty(),
            "the model is a classifier, so it needs a folder with a folder for each class");
    // The sorted folders need not be named as the model's classes are.
    if (const std::optional error = error_of([&] { found = read_class_folders(data, classes); });
        error && (!are_sorted || !options.map.empty())) {
      throw Error(*error);
    }
  } else {
    found = read_objects(
        data, {subject.basis, subject.points, subject.decoding.labels.size(), options}, classes);
  }
  if (!found && are_sorted) {
    return std::nullopt;
  }
  if (!found) {
    fail(ErrorCode::bad_file,
         "no image in {} has a label file: images/NAME.jpg needs labels/NAME.txt, or NAME.txt "
         "beside it; or NAME.xml or NAME.json; or for a segmenter masks/NAME.png. For COCO labels, "
         "give the JSON file. Folders such as ok/ and ng/ need a recipe with a [verdict] table",
         data.native());
  }
  const Dataset& dataset = *found;
  require(!dataset.samples.empty(),
          "there is no image to measure on, or --map leaves out every image");
  report.basis = basis_for(dataset, subject.basis);
  classes.describe(report);
  report.format = dataset.format;
  report.images = dataset.samples.size();
  report.unlabelled = dataset.unlabelled;
  return found;
}

std::vector<Verdict> judge(const std::vector<Floor>& floors, const std::vector<Figure>& figures) {
  std::vector<std::string_view> names;
  std::ranges::transform(figures, std::back_inserter(names), &Figure::name);
  std::vector<Verdict> verdicts;
  for (const Floor& floor : floors) {
    const auto figure = floor.figure.empty()
                            ? figures.begin()
                            : std::ranges::find(figures, floor.figure, &Figure::name);
    require(figure != figures.end(), "this model has no figure '{}'; --min takes {}", floor.figure,
            alternatives(names));
    require(floor.least >= 0 && floor.least <= 1, "--min takes a share from 0 to 1, not {}",
            floor.least);
    verdicts.push_back({*figure, floor.least});
  }
  return verdicts;
}

void add_ceilings(const Options& options, const LineScores& line, std::vector<Verdict>& verdicts) {
  if (options.max_escapes) {
    verdicts.push_back({{"escape_rate", "the share that escapes", line.escapes.share()},
                        *options.max_escapes,
                        true});
  }
  if (options.max_false_rejects) {
    verdicts.push_back(
        {{"false_reject_rate", "the share of false rejects", line.false_rejects.share()},
         *options.max_false_rejects,
         true});
  }
}

/// The recipe with its verdicts, and without its fallbacks. Nothing if it gives none.
std::optional<Recipe> judging_form(const Recipe& recipe) {
  const OpenModel opened = open_model(recipe, 1);
  if (!read_verdict(opened.entries).enabled) {
    return std::nullopt;
  }
  return Recipe(Recipe::Keys{opened.entries});
}

Recipe with_all_rows(Recipe recipe, const Subject& subject, const Options& options) {
  const Reporting& reporting = subject.decoding.reporting;
  if (subject.basis == Basis::classes) {
    const auto classes =
        std::max<std::int64_t>(std::ssize(subject.decoding.labels), reporting.max_rows);
    return recipe.set("decode.score", "0").set("decode.top_k", fmt::to_string(classes));
  }
  const double least = std::max<double>(options.score, reporting.score_floor.value_or(0));
  return recipe.set("decode.score", fmt::to_string(std::min<double>(least, reporting.threshold)));
}

/// A bad part that is passed over would make the line look better than it is.
void require_sorted(const SortedParts& sorted, bool has_labels, const Subject& subject,
                    const Options& options) {
  if (!sorted.strays.empty()) {
    const std::string problem = fmt::format(
        "the folders do not tell whether {} good or bad, such as {}; good parts go in "
        "good/ or ok/, and bad ones in folders beside that",
        counted(sorted.strays.size(), "image") + (sorted.strays.size() > 1 ? " are" : " is"),
        sorted.strays.front());
    require(has_labels && !options.max_escapes && !options.max_false_rejects, "{}", problem);
    warn(problem);
  }
  require(!sorted.parts.empty(), "there is no image in the folders of good and bad parts");
  require(
      has_labels || (options.split.empty() && options.images.empty() && options.classes.empty() &&
                     options.map.empty() && !options.offset),
      "--split, --images, --classes, --map and --offset are for labels, and these parts have none");
  require(subject.basis != Basis::verdicts || options.score == Options().score,
          "--score is for mAP; for another threshold, use --set decode.score");
}

void require_valid(const fs::path& data, const Options& options) {
  if (std::error_code absent; !fs::exists(data, absent)) {
    throw Error(ErrorCode::bad_file, data.native() + ": there is no such file or folder", ENOENT);
  }
  for (const auto& [flag, share] :
       {std::pair("--score", options.score),
        {"--max-escapes", options.max_escapes.value_or(0)},
        {"--max-false-rejects", options.max_false_rejects.value_or(0)}}) {
    require(share >= 0 && share <= 1, "{} goes from 0 to 1, and is {}", flag, share);
  }
  require(options.false_reject >= 1e-6 && options.false_reject < 1,
          "--false-reject is a share above 0 and below 1, such as 0.01, and not {}",
          options.false_reject);
}

Frame read_sample(const Sample& sample, const ReadPlan& reading) {
  Frame frame = read_for_model(sample.path, reading);
  const Size stated = sample.size;
  if (stated.width > 0 && stated.height > 0 && stated != frame.full_size) {
    fail(ErrorCode::bad_image, "{}: it is {}x{}, and its labels are for {}x{}{}", sample.path,
         frame.full_size.width, frame.full_size.height, stated.width, stated.height,
         stated == Size{frame.full_size.height, frame.full_size.width}
             ? "; see whether input.exif should be the other way"
             : "");
  }
  return frame;
}

void run_all(const Recipe& recipe, const Dataset& dataset, Tally& tally, Report& report,
             const Progress& progress) {
  const std::size_t total = dataset.samples.size();
  std::atomic<std::size_t> done = 0;
  EngineImpl engine(recipe, static_cast<int>(std::min<std::size_t>(total, INT_MAX)),
                    EngineMode::measurement);
  report.backend = engine.recipe().model->backend();
  report.device = engine.recipe().model->device();
  progress(0, total);
  for (const Sample& sample : dataset.samples) {
    const auto read = [&](const ReadPlan& reading) { return read_sample(sample, reading); };
    engine.submit(stored_request({sample.path}, read), [&](const Answer& answer) {
      tally.add(sample, std::get_if<Result>(&answer.outcome));
      if (const auto* error = std::get_if<Error>(&answer.outcome)) {
        report.failures.push_back({sample.path, *error});
      }
      ++done;
    });
    progress(done, total);
  }
  engine.drain();
  progress(total, total);
}

}  // namespace

std::string_view name(Basis basis) {
  constexpr std::array kNames{"classes", "boxes",  "masks",   "keypoints",
                              "corners", "pixels", "verdicts"};
  return kNames[static_cast<std::size_t>(basis)];
}

bool Report::passes() const {
  return failures.empty() && std::ranges::all_of(verdicts, &Verdict::passes);
}

Report evaluate(const Recipe& recipe, const fs::path& data, const Options& options,
                const Progress& progress) {
  const Subject subject = look_at(Recipe(recipe).set("verdict.enabled", "false"));
  require_valid(data, options);
  const std::optional parts = find_sorted_parts(data);
  const std::optional judging = parts ? judging_form(recipe) : std::nullopt;
  require(
      judging || (!options.max_escapes && !options.max_false_rejects),
      "escapes and false rejects need a recipe with verdicts, and a folder that has good/ or ok/ "
      "beside folders of bad parts");
  Report report{.model = subject.model.path, .data = data};
  const std::optional dataset = read_dataset(data, subject, options, judging.has_value(), report);
  std::optional<Tally> tally;
  if (dataset) {
    report.thresholds = thresholds_of(subject, options);
    report.figures = tally.emplace(*dataset, subject.decoding, report).figures();
  }
  const auto with_line_figures = [&] {
    std::vector figures = report.figures;
    if (judging) {
      std::ranges::copy(line_figures(report.line.value_or(LineScores())),
                        std::back_inserter(figures));
    }
    return figures;
  };
  // A mistyped floor is refused now, and not after the last image.
  judge(options.floors, with_line_figures());
  if (dataset && tally) {
    run_all(with_all_answers(subject, report.thresholds), *dataset, *tally, report, progress);
    tally->describe(report);
  }
  if (parts && judging) {
    require_sorted(*parts, dataset.has_value(), subject, options);
    if (!dataset) {
      report.basis = Basis::verdicts;
      report.format = "sorted";
      report.images = parts->parts.size();
    }
    measure_line(*judging, with_all_rows(*judging, subject, options), *parts, options, report,
                 progress);
  }
  report.figures = with_line_figures();
  report.verdicts = judge(options.floors, report.figures);
  add_ceilings(options, report.line.value_or(LineScores()), report.verdicts);
  return report;
}

}  // namespace foveal::eval
