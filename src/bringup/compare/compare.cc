#include "bringup/compare/compare.h"

#include <algorithm>
#include <map>

#include "bringup/compare/layer_pairs.h"
#include "bringup/compare/verdict.h"
#include "bringup/dump/dump.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "foveal/columns.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/folders.h"
#include "line/verdict_keys.h"
#include "recipe/entry.h"
#include "results/field.h"

namespace foveal::compare {
namespace {

namespace fs = std::filesystem;
using dump::Capture;
using dump::Source;

std::string coarser(const dump::About& a, const dump::About& b) {
  // Decoding a JPEG at another size changes an answer about as much as int8 does.
  if (a.precision == "int8" || b.precision == "int8" || a.reduce != b.reduce) {
    return "int8";
  }
  // A baked graph does not round its pixels, which shows about as much as f16 does.
  return a.precision == "f16" || b.precision == "f16" || a.is_baked != b.is_baked ? "f16" : "f32";
}

bool has_rules(const Recipe& recipe) { return has_verdict_rules(recipe.keys().main); }

bool turns_rules_off(const Subject& subject) {
  const auto* recipe = std::get_if<Recipe>(&subject);
  return recipe != nullptr && has_rules(*recipe) && !read_verdict(recipe->keys().main).enabled;
}

/// A recipe with no [verdict] is judged by the other's, so that a flip shows.
std::unique_ptr<Source> open_beside(const Recipe& recipe, const Subject& other,
                                    const std::vector<std::string>& images) {
  const auto* judged = std::get_if<Recipe>(&other);
  if (judged != nullptr && has_rules(*judged) && !has_rules(recipe)) {
    Recipe::Keys keys = recipe.keys();
    std::ranges::copy_if(judged->keys().main, std::back_inserter(keys.main),
                         [](const Entry& entry) { return entry.key.starts_with("verdict."); });
    try {
      return dump::open_runner(Recipe(std::move(keys)), images);
    } catch (const Error& error) {
      // The comparison then fails, for want of this side's verdicts.
      if (error.code() != ErrorCode::bad_recipe) {
        throw;
      }
    }
  }
  return dump::open_runner(recipe, images);
}

/// Says where B has one of A's labels under another number, or nothing.
std::string moved_label(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    const auto in_b = a[i] == b[i] ? b.end() : std::ranges::find(b, a[i]);
    const std::size_t j = in_b - b.begin();
    // A name that several classes share, such as "N/A", has not moved.
    if (in_b != b.end() && (j >= a.size() || a[j] != a[i])) {
      return fmt::format("the labels are in another order: '{}' is class {} in A and {} in B", a[i],
                         i, j);
    }
  }
  return "";
}

/// Of the classes that a result has, by their number.
std::map<int, std::string> labels_found(const Result& result) {
  const std::vector<Column> all = columns(result);
  const auto classes = std::ranges::find(all, "class", &Column::key);
  std::map<int, std::string> labels;
  for (std::size_t row = 0; const std::string& label :
                            classes != all.end() ? row_labels(all) : std::vector<std::string>()) {
    labels.emplace(static_cast<const std::int32_t*>(classes->numbers.view().data)[row++], label);
  }
  return labels;
}

class Comparison {
 public:
  /// With `needs_verdicts`, it fails if only one side has them.
  Comparison(Source& a, Source& b, bool needs_verdicts, const Options& options,
             const Progress& progress)
      : a_(a),
        b_(b),
        options_(options),
        progress_(progress),
        needs_verdicts_(needs_verdicts),
        is_ranked_(a.about.ranks_outputs || b.about.ranks_outputs),
        layers_(a, b, options, report_.notes) {
    report_.limits = limits_for(options, coarser(a.about, b.about));
    if (a.about.reduce != b.about.reduce && options.precision.empty()) {
      note("the two decode JPEGs at different sizes, so the limits are those for int8");
    }
    if (a.about.is_baked != b.about.is_baked && options.precision.empty()) {
      note("only one of the two resizes in its graph, so the limits are at least those for f16");
    }
    if (a.about.threshold != b.about.threshold) {
      doubt(fmt::format(
          "decode.score is {:.3g} in A and {:.3g} in B, and only what lies above both is compared",
          a.about.threshold, b.about.threshold));
    }
    if (std::string moved = moved_label(a.about.labels, b.about.labels); !moved.empty()) {
      report_.reasons.push_back(std::move(moved));
    }
    pair_images();
  }

  Report run() {
    for (std::size_t image = 0; image < pairs_.size(); ++image) {
      compare_ends(image);
      progress_(image + 1, steps());
    }
    if (!input_) {
      throw Error(
          report_.images.front().error.value_or(Error(ErrorCode::bad_image, "it is empty")));
    }
    input_->report_to(report_);
    compare_layers();
    progress_(steps(), steps());
    report_outputs();
    conclude(report_);
    return std::move(report_);
  }

 private:
  [[nodiscard]] std::size_t steps() const { return pairs_.size() + layers_.size(); }

  void note(std::string text) {
    if (std::ranges::count(report_.notes, text) == 0) {
      report_.notes.push_back(std::move(text));
    }
  }

  void doubt(const std::string& text) {
    note(text);
    report_.doubts.push_back(text);
  }

  /// Answers are compared by class number, so other names for the same numbers only bring a doubt.
  void doubt_labels(const Result& a, const Result& b) {
    const std::map<int, std::string> of_b = labels_found(b);
    for (const auto& [class_id, label] : labels_found(a)) {
      const auto other = of_b.find(class_id);
      const std::string number = std::to_string(class_id);
      if (!labels_differ_ && other != of_b.end() && other->second != label && label != number &&
          other->second != number) {
        labels_differ_ = true;
        doubt(fmt::format("the labels differ: class {} is '{}' in A and '{}' in B", number, label,
                          other->second));
      }
    }
  }

  /// By file name, since two dumps may come from two boxes.
  void pair_images() {
    std::multimap<fs::path, std::size_t> unpaired;
    for (std::size_t j = 0; j < b_.images.size(); ++j) {
      unpaired.emplace(fs::path(b_.images[j]).filename(), j);
    }
    for (std::size_t i = 0; i < a_.images.size(); ++i) {
      const auto [found, end] = unpaired.equal_range(fs::path(a_.images[i]).filename());
      if (found != end) {
        pairs_.emplace_back(i, found->second);
        unpaired.erase(found);
      }
    }
    if (pairs_.empty() && a_.images.size() == b_.images.size()) {
      note("the images have other names in A than in B, so they are paired in order");
      for (std::size_t i = 0; i < a_.images.size(); ++i) {
        pairs_.emplace_back(i, i);
      }
    }
    require(!pairs_.empty(), "the two have no image in common");
    if (const std::size_t alone = a_.images.size() + b_.images.size() - 2 * pairs_.size()) {
      note(fmt::format("left out: {} that only one side has", counted(alone, "image")));
    }
  }

  /// Makes the gauges from the first image, and returns the input's.
  Gauge& begin(const Capture& a, const Capture& b) {
    const Limits& limits = report_.limits;
    output_pairs_ = pair_outputs(a.outputs, b.outputs);
    for (std::size_t i = 0; i < a.outputs.size(); ++i) {
      const auto& [output, tensor] = a.outputs[i];
      // The answers speak for a table whose rows may come in any order, and for a map of classes.
      const bool is_decoded = a.result && a.result->outputs.empty();
      outputs_.emplace_back(
          Stage{.kind = StageKind::output,
                .name = output,
                .type = a_.maker_of(output).type,
                .decides = !is_ranked_ && (!is_decoded || !is_plain_integer(tensor))},
          limits);
      if (output_pairs_[i] < 0) {
        note(fmt::format("left out: A's output '{}' {}, since B has none like it", output,
                         describe(tensor.shape())));
      }
    }
    return input_.emplace(Stage{.kind = StageKind::input, .name = a.input.name, .decides = false},
                          limits);
  }

  void add(Gauge& gauge, const NamedTensor& a, const Tensor& b, std::size_t image) {
    if (const std::optional pair = align(a.tensor, b)) {
      gauge.add(*pair, image);
    } else {
      note(fmt::format("left out: '{}', whose shapes differ", a.name));
    }
  }

  [[nodiscard]] Agreement judge(const Capture& a, const Capture& b) {
    if (!a.result || !b.result) {
      return {.pass = false,
              .difference = fmt::format("{} gives no answer: {}", a.result ? 'B' : 'A',
                                        a.result ? b.failure : a.failure),
              .lacks_answer = true,
              .disagreement = 2};
    }
    if (needs_verdicts_ && a.result->verdict.has_value() != b.result->verdict.has_value()) {
      needs_verdicts_ = false;
      report_.reasons.push_back(fmt::format(
          "only {} gives verdicts, so one could flip unseen; run or dump both with the same labels "
          "and [verdict] rules, or set verdict.enabled = false",
          a.result->verdict ? 'A' : 'B'));
    }
    const AnswerLimits& limits = report_.limits.answers;
    if (a.result->outputs.empty() != b.result->outputs.empty()) {
      note("only one side decodes its outputs, so those stand for the answers");
      return agreement({.outputs = a.outputs}, {.outputs = b.outputs}, 0, limits);
    }
    doubt_labels(*a.result, *b.result);
    return agreement(*a.result, *b.result, std::max(a_.about.threshold, b_.about.threshold),
                     limits);
  }

  void compare_ends(std::size_t image) {
    ImageReport& entry = report_.images.emplace_back(a_.images[pairs_[image].first]);
    Capture a;
    Capture b;
    try {
      a = a_.capture(pairs_[image].first);
      b = b_.capture(pairs_[image].second);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_image) {
        throw;
      }
      entry.error = error;
      return;
    }
    add(input_ ? *input_ : begin(a, b), a.input, b.input.tensor, image);
    for (std::size_t i = 0; i < std::min(outputs_.size(), a.outputs.size()); ++i) {
      if (const int j = output_pairs_[i]; j >= 0 && j < std::ssize(b.outputs)) {
        add(outputs_[i], a.outputs[i], b.outputs[j].tensor, image);
      }
    }
    entry.agreement = judge(a, b);
    entry.a = std::move(a.result);
    entry.b = std::move(b.result);
    keep_worst_results(image);
  }

  void keep_worst_results(std::size_t image) {
    const auto disagreement = [&](std::size_t i) {
      return report_.images[i].agreement.disagreement;
    };
    kept_.insert(std::ranges::upper_bound(kept_, disagreement(image), std::greater(), disagreement),
                 image);
    if (std::ssize(kept_) > options_.kept_results) {
      report_.images[kept_.back()].a = report_.images[kept_.back()].b = std::nullopt;
      kept_.pop_back();
    }
  }

  void compare_layers() {
    std::vector<LayerSample> samples;
    for (const std::size_t image :
         report_.worst_images(layers_.size() > 0 ? options_.layer_images : 0)) {
      const auto [in_a, in_b] = pairs_[image];
      samples.push_back({image, {{{in_a, a_.capture(in_a)}, {in_b, b_.capture(in_b)}}}});
    }
    // In a sound f16 or int8 model, some layers stray far and the next ones recover.
    const bool decide = report_.limits.precision == "f32" && !is_ranked_;
    layers_.compare(samples, decide, report_,
                    [&](std::size_t done) { progress_(pairs_.size() + done, steps()); });
  }

  void report_outputs() {
    const std::size_t before = report_.stages.size();
    Tally all;
    for (const Gauge& output : outputs_) {
      output.report_to(report_);
      all.add(output.tally());
    }
    if (report_.stages.size() > before) {
      report_.overall = all.difference();
      if (std::optional cause = layers_.diagnose_fusion()) {
        cause->stage = before;
        report_.causes.push_back(std::move(*cause));
      }
    } else if (std::ranges::none_of(report_.images, [](const ImageReport& image) {
                 return image.agreement.tells_something();
               })) {
      report_.reasons.emplace_back(
          "nothing shows that they agree: their outputs are unlike, and "
          "neither finds anything in these images");
    }
    if (is_ranked_) {
      note("the outputs' rows come in the order of their scores, so the answers decide");
    }
  }

  Source& a_;
  Source& b_;
  const Options& options_;
  const Progress& progress_;
  bool needs_verdicts_;
  bool is_ranked_;
  bool labels_differ_ = false;
  /// For each of the report's images, its index in A and in B.
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::optional<Gauge> input_;
  std::vector<Gauge> outputs_;
  std::vector<int> output_pairs_;
  /// The images that still have their results, worst first.
  std::vector<std::size_t> kept_;
  Report report_;
  LayerPairs layers_;
};

SideReport side_of(const Subject& subject, const dump::About& about) {
  const auto* folder = std::get_if<fs::path>(&subject);
  return {folder != nullptr ? folder->string() : about.model, about.backend, about.device,
          about.precision};
}

}  // namespace

Report compare(const Subject& a, const Subject& b, const std::vector<std::string>& inputs,
               const Options& options, const Progress& progress) {
  require(options.layer_images >= 0 && options.kept_results >= 0 && options.memory_bytes > 0,
          "a count of images cannot be negative, and the memory must be above 0");
  const auto stored = [](const Subject& subject) {
    const auto* folder = std::get_if<fs::path>(&subject);
    return folder != nullptr ? dump::open_dump(*folder) : nullptr;
  };
  std::unique_ptr<Source> first = stored(a);
  std::unique_ptr<Source> second = stored(b);
  require(!first || !second || inputs.empty(), "two dumps have their images; name no others");
  require(first || second || !inputs.empty(), "two recipes need images to be compared on");
  const std::vector<std::string> images =
      inputs.empty() ? (first ? first : second)->images : list_images(inputs);
  first = first ? std::move(first) : open_beside(std::get<Recipe>(a), b, images);
  second = second ? std::move(second) : open_beside(std::get<Recipe>(b), a, images);
  const bool needs_verdicts = !turns_rules_off(a) && !turns_rules_off(b);
  Report report = Comparison(*first, *second, needs_verdicts, options, progress).run();
  report.a = side_of(a, first->about);
  report.b = side_of(b, second->about);
  return report;
}

Report compare(const TensorView& a, const TensorView& b, const Options& options) {
  Report report{.a = {"A"}, .b = {"B"}, .limits = limits_for(options, "unknown")};
  const std::string shapes =
      fmt::format("A is {} and B is {}", describe(a.shape), describe(b.shape));
  const std::optional pair = align(a, b);
  if (!pair || pair->a.empty()) {
    report.reasons.push_back(pair ? "both are empty" : "the shapes differ: " + shapes);
    conclude(report);
    return report;
  }
  Gauge gauge({.kind = StageKind::tensor}, report.limits);
  gauge.add(*pair, 0);
  gauge.report_to(report);
  Stage& whole = report.stages.front();
  report.overall = whole.difference;
  if (a.shape != b.shape) {
    report.notes.push_back(fmt::format("{}, so they are compared {}", shapes,
                                       pair->is_transposed ? "after a transpose" : "in order"));
  }
  if (pair->is_transposed && whole.pass && !options.any_layout) {
    whole.pass = false;
    whole.breach = "the axes are in another order";
    report.causes.push_back({CauseKind::layout, 0,
                             "they hold the same values, but one is NCHW and the other NHWC",
                             "transpose one, or pass --any-layout if that is as it should be"});
  }
  conclude(report);
  return report;
}

bool is_dump(const fs::path& path) {
  return fs::is_directory(path) || path.filename() == dump::kIndexName;
}

bool is_npy(const fs::path& path) {
  std::array<std::uint8_t, 6> head{};
  if (fs::is_regular_file(path)) {
    InputFile(path, ErrorCode::bad_file).read(head);
  }
  return text_of(head) == "\x93NUMPY" || lowercase(path.extension().string()).starts_with(".np");
}

}  // namespace foveal::compare
