#include "cli/compare.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/page.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "io/npy.h"

namespace foveal::cli {
namespace comparing {
namespace {

using compare::Report;
using compare::Stage;
using compare::StageKind;

struct Arguments {
  std::string a;
  std::string b;
  std::vector<std::string> inputs;
  RecipeFlags both;
  std::vector<std::string> keys_of_a;
  std::vector<std::string> keys_of_b;
  compare::Options options;
  double memory_mb = options.memory_bytes / 1e6;
  bool all = false;
};

std::string side_text(const compare::SideReport& side) {
  return side.backend.empty() ? side.name
                              : fmt::format("{}: {}, {} on the {}", side.name, side.precision,
                                            side.backend, side.device);
}

void show_limits(const Report& report, Page& page) {
  const auto& [precision, tensors, answers, agreeing] = report.limits;
  const auto if_set = [](std::string_view what, std::optional<double> limit) {
    return limit ? fmt::format(", {} error <= {}", what, *limit) : "";
  };
  page.row("limits",
           fmt::format("{}cosine >= {}, relative error <= {:.3g}{}{}, no NaN",
                       precision == "unknown" ? "" : "for " + precision + ": ", tensors.min_cosine,
                       tensors.relative(), if_set("maximum", tensors.max_abs),
                       if_set("mean", tensors.mean_abs)));
  if (!report.images.empty()) {
    page.row("", fmt::format("on {:.4g} % of the images: box IoU >= {}, mask IoU >= {}, scores "
                             "within {}, margin {}",
                             100 * agreeing, answers.min_iou, answers.min_mask_iou,
                             answers.max_score, answers.margin));
  }
}

/// All but layers; and of those, the ones around the first that parts, and the furthest apart.
std::vector<bool> choose_rows(const Report& report, bool all) {
  constexpr std::size_t kAround = 2;
  constexpr std::size_t kFew = 12;
  const std::vector<Stage>& stages = report.stages;
  const auto error = [](const Stage& stage) {
    return stage.kind == StageKind::layer ? stage.difference.relative : -1;
  };
  std::vector<bool> shown(stages.size());
  for (std::size_t i = 0; i < stages.size(); ++i) {
    shown[i] = all || stages.size() <= kFew || stages[i].kind != StageKind::layer ||
               (report.first && i + kAround >= *report.first && i <= *report.first + kAround);
  }
  shown[std::ranges::max_element(stages, {}, error) - stages.begin()] = true;
  return shown;
}

void show_stage(const Stage& stage, bool is_first, Page& page) {
  const compare::Difference& found = stage.difference;
  std::string text =
      fmt::format("{} {:<7}{:>9.6f} {:>9.3g} {:>9.3g} {:>9.3g}  {}", stage.pass ? ' ' : '!',
                  name(stage.kind), found.cosine, found.relative, found.max_abs, found.mean_abs,
                  stage.name.empty() ? describe(stage.shape) : stage.name);
  text += stage.kind == StageKind::layer ? " (" + stage.type + ")" : "";
  text += found.nan + found.infinite > 0 ? ", not finite" : "";
  text += is_first && stage.kind != StageKind::tensor ? "  <- parts here" : "";
  const Style failing = stage.decides || is_first ? Style::red : Style::yellow;
  page.line(text, stage.pass && !is_first ? Style::plain : failing);
}

void show_stages(const Report& report, bool all, Page& page) {
  const std::vector<bool> shown = choose_rows(report, all);
  page.heading("Tensors");
  page.line(fmt::format("{:>18} {:>9} {:>9} {:>9}", "cosine", "relative", "max abs", "mean abs"),
            Style::dim);
  std::size_t hidden = 0;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    hidden += shown[i] ? 0 : 1;
    if (hidden > 0 && (shown[i] || i + 1 == shown.size())) {
      page.line("  ... " + counted(std::exchange(hidden, 0), "layer"), Style::dim);
    }
    if (shown[i]) {
      show_stage(report.stages[i], report.first == i, page);
    }
  }
}

void show_worst(const Report& report, const compare::Difference& found, Page& page) {
  if (!found.worst_at.empty()) {
    page.row(
        "worst",
        fmt::format("at {}{}: A has {:.6g} and B {:.6g}", describe(found.worst_at),
                    report.images.empty() ? "" : " of " + report.images[found.worst_image].path,
                    found.worst_a, found.worst_b));
  }
}

void show_totals(const Report& report, Page& page) {
  compare::Agreement all;
  int same_class = 0;
  const auto lowest = [](std::optional<double>& worst, std::optional<double> value) {
    worst = value ? std::min(worst.value_or(1), *value) : worst;
  };
  for (const compare::ImageReport& image : report.images) {
    const compare::Agreement& one = image.agreement;
    all.matched += one.matched;
    all.missing += one.missing;
    all.extra += one.extra;
    all.set_aside += one.set_aside;
    lowest(all.box_iou, one.box_iou);
    lowest(all.mask_iou, one.mask_iou);
    for (const auto& [attribute, similarity] : one.similarities) {
      double& worst = all.similarities.try_emplace(attribute, 1).first->second;
      worst = std::min(worst, similarity);
    }
    all.score_error = std::max(all.score_error, one.score_error);
    all.same_top_class = std::max(all.same_top_class, one.same_top_class);
    same_class += one.same_top_class.value_or(false) ? 1 : 0;
  }
  if (all.same_top_class.has_value()) {
    page.row("classes", fmt::format("the same top class on {}", counted(same_class, "image")));
  }
  if (all.matched + all.missing + all.extra + all.set_aside > 0) {
    page.row("objects",
             fmt::format("{} matched, {} missed, {} added, {} set aside near the threshold",
                         all.matched, all.missing, all.extra, all.set_aside));
  }
  page.row("boxes", all.box_iou ? fmt::format("IoU {:.3f} at worst", *all.box_iou) : "");
  for (const auto& [attribute, similarity] : all.similarities) {
    page.row("",
             fmt::format("their {} have a similarity of {:.3f} at worst", attribute, similarity));
  }
  page.row("scores", all.score_error ? fmt::format("{:.3f} apart at worst", *all.score_error) : "");
  page.row("masks", all.mask_iou ? fmt::format("IoU {:.3f} at worst", *all.mask_iou) : "");
}

void show_answers(const Report& report, bool all, Page& page) {
  constexpr std::size_t kMostImages = 5;
  const std::vector<std::size_t> order = report.worst_images(report.images.size());
  const std::size_t differing =
      std::ranges::count_if(order, [&](std::size_t i) { return !report.images[i].agreement.pass; });
  page.heading("Answers", fmt::format("the same on {} of {}", order.size() - differing,
                                      counted(order.size(), "image")));
  show_totals(report, page);
  if (const compare::Loss loss = report.loss(); loss.changed > 0) {
    page.row("loss", fmt::format("{:.4f}, the mean change of {}", loss.mean(),
                                 counted(loss.answers, "answer")));
  }
  for (const std::size_t i :
       std::span(order).first(all ? differing : std::min(differing, kMostImages))) {
    const compare::ImageReport& image = report.images[i];
    page.row("differs", fmt::format("{}: {}", image.path, image.agreement.difference),
             Style::yellow);
  }
  for (const compare::ImageReport& image : report.images) {
    page.row("unread", image.error ? image.error->what() : "", Style::red);
  }
}

/// Why a comparison fails, where the two part, and what to do. Nothing for a pass.
void show_failure(const compare::Report& report, Page& page) {
  for (const std::string& reason : report.reasons) {
    page.row("because", reason, Style::red);
  }
  if (report.first) {
    const compare::Stage& stage = report.stages[*report.first];
    if (stage.kind != compare::StageKind::tensor) {
      page.row("first", "they part at " + stage.title(), Style::bold);
    }
    show_worst(report, stage.difference, page);
  }
  for (const compare::Cause& cause : report.causes) {
    const std::string place =
        report.first == cause.stage ? "" : "in " + report.stages[cause.stage].title() + ", ";
    page.row("cause", place + cause.finding, Style::yellow);
    page.row("try", cause.cure, Style::green);
  }
}

std::string to_text(const Report& report, bool all) {
  Page page;
  page.heading("Compared");
  page.row("A", side_text(report.a));
  page.row("B", side_text(report.b));
  show_limits(report, page);
  for (const std::string& note : report.notes) {
    page.row("note", note);
  }
  if (!report.stages.empty()) {
    show_stages(report, all, page);
  }
  if (report.overall && !report.first) {
    show_worst(report, *report.overall, page);
  }
  if (!report.images.empty()) {
    show_answers(report, all, page);
  }
  page.heading("Verdict", report.pass ? "pass" : "fail", report.pass ? Style::green : Style::red);
  show_failure(report, page);
  return page.text();
}

compare::Subject subject_of(const std::string& path, RecipeFlags flags,
                            const std::vector<std::string>& own_keys) {
  if (compare::is_dump(path)) {
    require(own_keys.empty(), "{} is a dump, which has no keys to set", path);
    return std::filesystem::path(path);
  }
  flags.path = path;
  flags.overrides.insert(flags.overrides.end(), own_keys.begin(), own_keys.end());
  return flags.load();
}

Report compare_paths(Arguments& given) {
  const bool are_tensors = compare::is_npy(given.a);
  require(are_tensors == compare::is_npy(given.b), "a .npy can be compared only with another");
  const bool runs_none = are_tensors || (compare::is_dump(given.a) && compare::is_dump(given.b));
  require(!runs_none ||
              (given.inputs.empty() && given.both.shortcuts.empty() &&
               given.both.overrides.empty() && given.keys_of_a.empty() && given.keys_of_b.empty()),
          "two tensors or two dumps take no images and no keys of a recipe");
  if (!are_tensors) {
    given.options.memory_bytes = given.memory_mb * 1e6;
    return compare::compare(subject_of(given.a, given.both, given.keys_of_a),
                            subject_of(given.b, given.both, given.keys_of_b), given.inputs,
                            given.options, progress_bar());
  }
  const Tensor a = read_npy(given.a);
  const Tensor b = read_npy(given.b);
  Report report = compare::compare(a.view(), b.view(), given.options);
  report.a.name = given.a;
  report.b.name = given.b;
  return report;
}

int run(Arguments& given, bool json) {
  const Report report = compare_paths(given);
  console().print(json ? to_json(report) + '\n' : to_text(report, given.all));
  if (std::ranges::any_of(report.images,
                          [](const auto& image) { return image.error.has_value(); })) {
    return exit_status(ErrorCode::bad_image);
  }
  return report.pass ? 0 : 1;
}

}  // namespace
}  // namespace comparing

void add_limit_flags(Flags& flags, compare::Options& options) {
  flags.add(
      {"--precision", "NAME", &options.precision,
       "Take the limits for f32, f16 or int8; compare and check default to the coarser side's"});
  flags.add({"--min-cosine", "X", &options.min_cosine, "The least cosine of two tensors"});
  flags.add({"--max-relative", "X", &options.max_relative,
             "The most |B - A| / |A|; default: sqrt(2 - 2 x the least cosine)"});
  flags.add({"--max-abs", "X", &options.max_abs, "The most error of one element; default: any"});
  flags.add({"--mean-abs", "X", &options.mean_abs, "The most mean error; default: any"});
  flags.add({"--min-iou", "X", &options.min_iou, "The least overlap of an object's two boxes"});
  flags.add({"--max-score", "X", &options.max_score, "The most difference of two scores"});
  flags.add(
      {"--margin", "X", &options.margin, "Set aside scores this near the threshold or a tie"});
  flags.add({"--min-mask-iou", "X", &options.min_mask_iou, "The least IoU of a class's masks"});
  flags.add({"--min-agreeing", "X", &options.min_agreeing,
             "The least share of images whose answers agree, from 0 to 1"});
}

Action declare_compare(Flags& flags) {
  const auto given = std::make_shared<comparing::Arguments>();
  compare::Options& options = given->options;
  flags.add({"A", "", &given->a, "The reference: a .npy, a dump, a recipe or a model", kRequired});
  flags.add({"B", "", &given->b, "The one under test", kRequired});
  flags.add({"INPUT", "", &given->inputs, "Images or folders, for recipes and models"});
  flags.add_overrides(given->both);
  flags.add_thresholds(given->both);
  flags.add({"--set-a", "KEY=VALUE", &given->keys_of_a, "Set a key of A alone"});
  flags.add({"--set-b", "KEY=VALUE", &given->keys_of_b, "Of B alone, such as run.device=npu"});
  add_limit_flags(flags, options);
  flags.add({"--any-layout", "", &options.any_layout, "Let one .npy be NCHW and the other NHWC"});
  flags.add({"--layers", "PATTERN", &options.layers, "Compare only these layers; default: all"});
  flags.add({"--type", "OP", &options.types, "Compare only the layers of this operator"});
  flags.add({"--layer-images", "N", &options.layer_images,
             "Compare layers on the N images that disagree most; default: 3"});
  flags.add(
      {"--memory", "MB", &given->memory_mb, "Hold this much of layers at once; default: 256"});
  flags.add({"--all", "", &given->all, "Print every layer, and every image that differs"});
  return [given](bool json) { return comparing::run(*given, json); };
}

}  // namespace foveal::cli
