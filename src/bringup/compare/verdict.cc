#include "bringup/compare/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.h"
#include "core/text.h"

namespace foveal::compare {
namespace {

struct Defaults {
  std::string_view precision;
  double min_cosine;
  /// A relative error that rounding alone seldom reaches.
  double noise;
  double min_iou;
  double max_score;
  double margin;
  double min_mask_iou;
  double min_agreeing;
};

constexpr std::array kDefaults = std::to_array<Defaults>({
    {"f32", 0.9999, 1e-4, 0.9, 0.02, 0.02, 0.98, 1},
    {"f16", 0.999, 0.01, 0.8, 0.05, 0.05, 0.95, 0.9},
    {"int8", 0.9, 0.15, 0.6, 0.25, 0.2, 0.7, 0.75},
    {"unknown", 0.99, 0.01, 0.7, 0.15, 0.1, 0.9, 1},
});

const Defaults& defaults_for(std::string_view precision) {
  const auto* found = std::ranges::find(kDefaults, precision, &Defaults::precision);
  require(found != kDefaults.end(), "the precision is f32, f16 or int8, not '{}'", precision);
  return *found;
}

/// Whether it is more than rounding, or breaks a limit.
bool stands_out(const Difference& difference, const Limits& limits) {
  return difference.relative > defaults_for(limits.precision).noise ||
         !difference.breach(limits.tensors).empty();
}

bool is_part(const Stage& stage) {
  return stage.kind == StageKind::boxes || stage.kind == StageKind::scores;
}

void append(Report& report, Stage stage, const Tally& tally) {
  stage.difference = tally.difference();
  const Difference& difference = stage.difference;
  stage.breach = difference.breach(report.limits.tensors);
  const bool has_numbers_only = difference.nan + difference.infinite == 0;
  // Where there is no object, scores are all but 0, and their cosine is that of rounding errors.
  if (stage.kind == StageKind::scores && has_numbers_only && !report.limits.tensors.max_abs &&
      difference.max_abs <= report.limits.answers.max_score / 2) {
    stage.breach.clear();
  }
  stage.pass = stage.breach.empty();
  stage.decides = stage.decides || !has_numbers_only;
  report.stages.push_back(std::move(stage));
}

/// The first that breaks a limit, unless the error leapt before it. An input that differs is passed
/// over if the first layer agrees, since one model may do inside what the other's recipe does.
std::optional<std::size_t> find_first(const Report& report) {
  constexpr double kLeap = 3;
  const std::vector<Stage>& stages = report.stages;
  const bool input_is_undone = stages.size() > 1 && stages[0].kind == StageKind::input &&
                               stages[1].kind == StageKind::layer &&
                               stages[1].difference.relative < stages[0].difference.relative / 100;
  double before = 0;
  for (std::size_t i = input_is_undone ? 1 : 0; i < stages.size(); ++i) {
    const Difference& difference = stages[i].difference;
    const bool is_explained = stages[i].kind == StageKind::input &&
                              std::ranges::count(report.causes, i, &Cause::stage) > 0;
    const bool leaps = !is_part(stages[i]) && stands_out(difference, report.limits) &&
                       difference.relative > kLeap * before;
    if (!stages[i].pass || leaps || is_explained) {
      return i;
    }
    before = std::max(before, difference.relative);
  }
  return std::nullopt;
}

bool explains_failure(const Cause& cause, const Report& report) {
  switch (cause.kind) {
    case CauseKind::f16_overflow: return true;
    case CauseKind::coarse_scores: return !report.stages[cause.stage].pass;
    case CauseKind::fusion:
      return !report.first || report.stages[*report.first].kind >= StageKind::output;
    default: return report.first == cause.stage;
  }
}

/// Of each kind, the first.
void keep_telling_causes(Report& report) {
  std::vector<Cause> kept;
  for (const Cause& cause : report.causes) {
    if (!report.pass && explains_failure(cause, report) &&
        std::ranges::count(kept, cause.kind, &Cause::kind) == 0) {
      kept.push_back(cause);
    } else if (report.stages[cause.stage].kind == StageKind::input) {
      report.notes.push_back(fmt::format("in the input, {}", cause.finding));
    }
  }
  report.causes = std::move(kept);
}

void judge_stages(Report& report) {
  std::vector<const Stage*> failed_layers;
  bool whole_failed = false;
  for (const Stage& stage : report.stages) {
    whole_failed = is_part(stage) ? whole_failed : !stage.pass;
    if (!stage.pass && stage.kind == StageKind::layer) {
      failed_layers.push_back(&stage);
    } else if (!stage.pass && stage.decides && !(is_part(stage) && whole_failed)) {
      report.reasons.push_back(fmt::format("in {}, {}", stage.title(), stage.breach));
    }
  }
  if (failed_layers.empty()) {
    return;
  }
  const auto deciding = std::ranges::find_if(failed_layers, &Stage::decides);
  const std::string count = counted(failed_layers.size(), "layer");
  if (deciding != failed_layers.end()) {
    report.reasons.push_back(fmt::format("the limits are broken by {}; in {}, {}", count,
                                         (*deciding)->title(), (*deciding)->breach));
  } else if (report.reasons.empty()) {
    report.notes.push_back(
        fmt::format("the limits are broken by {}, from {} on, but the outputs recover", count,
                    failed_layers.front()->title()));
  }
}

std::size_t count_unread(const Report& report) {
  return std::ranges::count_if(report.images,
                               [](const auto& image) { return image.error.has_value(); });
}

/// Fails the report if any image has this fault, however many others agree.
bool forbid(bool Agreement::* fault, std::string_view words, Report& report) {
  const auto has_it = [&](const ImageReport& image) { return image.agreement.*fault; };
  const auto first = std::ranges::find_if(report.images, has_it);
  if (first == report.images.end()) {
    return false;
  }
  report.reasons.push_back(
      fmt::format("{} on {} of {}; on {}, {}", words, std::ranges::count_if(report.images, has_it),
                  counted(report.images.size() - count_unread(report), "image"), first->path,
                  first->agreement.difference));
  return true;
}

void judge_images(Report& report) {
  const bool flips = forbid(&Agreement::changes_verdict, "the verdict flips", report);
  if (forbid(&Agreement::lacks_answer, "an answer is missing", report) || flips) {
    return;
  }
  std::size_t telling = 0;
  std::size_t differing = 0;
  for (const ImageReport& image : report.images) {
    const Agreement& found = image.agreement;
    differing += found.pass ? 0 : 1;
    // Agreeing that there is nothing to see must not outvote the images that show something.
    telling += found.tells_something() ? 1 : 0;
  }
  if (differing == 0) {
    return;
  }
  const ImageReport& worst = report.images[report.worst_images(1).front()];
  const bool fails = telling - differing < report.limits.min_agreeing * telling - 1e-9;
  (fails ? report.reasons : report.notes)
      .push_back(fmt::format("the answers differ on {} of {}; on {}, {}", differing,
                             counted(report.images.size() - count_unread(report), "image"),
                             worst.path, worst.agreement.difference));
}

}  // namespace

Limits limits_for(const Options& options, const std::string& precision) {
  const auto checked = [](std::optional<double> value, std::string_view what, double low,
                          double high) {
    require(!value || (*value >= low && *value <= high), "the limit on {} must be from {} to {}",
            what, low, high);
    return value;
  };
  const auto share = [&](std::optional<double> value, std::string_view what, double otherwise) {
    return checked(value, what, 0, 1).value_or(otherwise);
  };
  Limits limits{options.precision.empty() ? precision : options.precision};
  const Defaults& defaults = defaults_for(limits.precision);
  limits.tensors = {checked(options.min_cosine, "the cosine", -1, 1).value_or(defaults.min_cosine),
                    checked(options.max_relative, "the relative error", 0, INFINITY),
                    checked(options.max_abs, "the maximum error", 0, INFINITY),
                    checked(options.mean_abs, "the mean error", 0, INFINITY)};
  limits.answers = {share(options.min_iou, "the boxes' IoU", defaults.min_iou),
                    share(options.max_score, "the scores", defaults.max_score),
                    share(options.margin, "the margin", defaults.margin),
                    share(options.min_mask_iou, "the masks' IoU", defaults.min_mask_iou),
                    limits.tensors};
  limits.min_agreeing = share(options.min_agreeing, "the agreeing share", defaults.min_agreeing);
  return limits;
}

void Gauge::add(const Aligned& pair, std::size_t image) {
  Tally one;
  one.add(pair, image);
  tally_.add(one);
  const bool is_first = std::exchange(is_empty_, false);
  const bool is_end = stage_.kind == StageKind::output || stage_.kind == StageKind::tensor;
  if (is_first) {
    stage_.shape = pair.shape;
    columns_ = is_end ? find_score_columns(pair) : std::nullopt;
  }
  // Swapping the channels of a greyish picture changes little.
  const bool is_input = stage_.kind == StageKind::input;
  const Difference difference = one.difference();
  if (causes_.empty() &&
      (stands_out(difference, *limits_) || (is_input && difference.relative > 0))) {
    causes_ = diagnose(pair, is_input || stage_.kind == StageKind::tensor);
  }
  add_parts(pair, image);
}

void Gauge::add_parts(const Aligned& pair, std::size_t image) {
  if (!columns_ || pair.shape.size() != 3 || pair.shape[columns_->axis] < columns_->end) {
    return;
  }
  const Aligned scores = columns_of(pair, columns_->axis, 4, columns_->end);
  boxes_.add(columns_of(pair, columns_->axis, 0, 4), image);
  scores_.add(scores, image);
  coarse_ = coarse_ ? coarse_ : diagnose_scores(pair, scores);
}

void Gauge::report_to(Report& report) const {
  const auto blame = [&](Cause cause) {
    cause.stage = report.stages.size() - 1;
    report.causes.push_back(std::move(cause));
  };
  if (is_empty_) {
    return;
  }
  append(report, stage_, tally_);
  std::ranges::for_each(causes_, blame);
  if (!columns_) {
    return;
  }
  Stage part = stage_;
  part.kind = StageKind::boxes;
  part.shape[columns_->axis] = 4;
  append(report, part, boxes_);
  part.kind = StageKind::scores;
  part.shape[columns_->axis] = columns_->end - 4;
  append(report, part, scores_);
  if (Shape& at = report.stages.back().difference.worst_at; !at.empty()) {
    at[columns_->axis] += 4;
  }
  if (coarse_) {
    blame(*coarse_);
  }
}

void conclude(Report& report) {
  judge_images(report);
  judge_stages(report);
  report.pass = report.reasons.empty();
  report.first = report.pass ? std::nullopt : find_first(report);
  keep_telling_causes(report);
  if (const std::size_t unread = count_unread(report); unread > 0) {
    report.pass = false;
    report.reasons.push_back(counted(unread, "image") + " could not be read");
  }
}

std::string_view name(StageKind kind) {
  return std::to_array(
      {"input", "layer", "output", "boxes", "scores", "tensor"})[static_cast<int>(kind)];
}

std::string_view name(CauseKind kind) {
  return std::to_array({"swapped-channels", "layout", "scale-255", "normalization", "f16-overflow",
                        "saturation", "coarse-scores", "fusion"})[static_cast<int>(kind)];
}

std::string Stage::title() const {
  if (name.empty()) {
    return fmt::format("the {}", compare::name(kind));
  }
  if (is_part(*this)) {
    return fmt::format("the {} of '{}'", compare::name(kind), name);
  }
  return fmt::format("{} '{}'{}", compare::name(kind), name, type.empty() ? "" : " (" + type + ")");
}

Loss Report::loss() const {
  Loss total;
  for (const ImageReport& image : images) {
    total += image.agreement.loss;
  }
  return total;
}

std::vector<std::size_t> Report::worst_images(std::size_t most) const {
  std::vector<std::size_t> order(images.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t i) { return images[i].error.has_value(); });
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return images[i].agreement.disagreement; });
  order.resize(std::min(order.size(), most));
  return order;
}

}  // namespace foveal::compare
