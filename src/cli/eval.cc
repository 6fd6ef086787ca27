#include "bringup/eval/eval.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "cli/commands.h"
#include "cli/line_scores.h"
#include "cli/page.h"
#include "core/fail.h"

namespace foveal::cli {
namespace {
namespace evaluating {

struct Command {
  RecipeFlags recipe;
  std::string data;
  std::string images;
  std::string classes;
  std::vector<std::string> map;
  std::vector<std::string> floors;
  std::string offset;
  std::string split;
  double score = eval::Options().score;
  double false_reject = eval::Options().false_reject;
  std::optional<double> max_escapes;
  std::optional<double> max_false_rejects;
};

template <class Number>
Number number_for(std::string_view flag, std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size(), "{} takes a number, not '{}'",
          flag, text);
  return value;
}

eval::Options options_of(const Command& command) {
  eval::Options options{.images = command.images,
                        .classes = command.classes,
                        .score = command.score,
                        .split = command.split,
                        .false_reject = command.false_reject,
                        .max_escapes = command.max_escapes,
                        .max_false_rejects = command.max_false_rejects};
  if (!command.offset.empty()) {
    options.offset = number_for<int>("--offset", command.offset);
  }
  for (const std::string& pair : command.map) {
    const std::size_t equals = pair.rfind('=');
    require(equals != std::string::npos, "--map takes NAME=LABEL, not '{}'", pair);
    options.map[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  for (const std::string& floor : command.floors) {
    const std::size_t equals = floor.find('=');
    options.floors.push_back({equals == std::string::npos ? "" : floor.substr(0, equals),
                              number_for<double>("--min", floor.substr(equals + 1))});
  }
  return options;
}

std::string share(const std::optional<double>& value) {
  return value ? fmt::format("{:.3f}", *value) : "-";
}

void show_data(const eval::Report& report, Page& page) {
  const std::map<std::string, std::string_view> formats{{"yolo", "YOLO text"},
                                                        {"coco", "COCO JSON"},
                                                        {"voc", "Pascal VOC"},
                                                        {"labelme", "LabelMe JSON"},
                                                        {"masks", "mask images"}};
  const std::string_view noun = report.basis == eval::Basis::pixels ? "labelled pixel" : "object";
  page.heading(report.model.string());
  page.row("runs in", fmt::format("{} on the {}", report.backend, report.device));
  if (report.basis == eval::Basis::verdicts) {
    return page.row("data", fmt::format("{}: {}, sorted into good and bad", report.data.string(),
                                        counted(report.images, "image")));
  }
  page.row("data",
           fmt::format("{}: {}{}", report.data.string(), counted(report.images, "image"),
                       report.basis == eval::Basis::classes
                           ? " in class folders"
                           : fmt::format(" with {}, as {}", counted(report.total.labelled, noun),
                                         formats.at(report.format))));
  if (report.unlabelled > 0) {
    page.row("", counted(report.unlabelled, "image") + " with no label file, taken to be empty");
  }
  if (!report.matched_by.empty()) {
    page.row("classes", fmt::format("matched by {}{}", fmt::join(report.matched_by, " and "),
                                    report.classes_file.empty()
                                        ? ""
                                        : ", as " + report.classes_file.string() + " names them"));
  }
}

void show_figures(const eval::Report& report, Page& page) {
  const auto of = [&](std::string_view name) {
    return share(std::ranges::find(report.figures, name, &eval::Figure::name)->value);
  };
  if (report.basis == eval::Basis::pixels) {
    page.heading("Mean IoU", of("miou"), Style::bold);
    page.row("pixels", of("pixel_accuracy") + " are right");
    page.heading("By class", "counts are pixels");
    return;
  }
  if (!report.thresholds) {
    page.heading("Top-1", of("top1"), Style::bold);
    page.row("top-5", of("top5"));
    page.heading("By class");
    return;
  }
  const auto by_size = [&](const std::string& name) {
    return fmt::format("{} small, {} medium, {} large", of(name + "_small"), of(name + "_medium"),
                       of(name + "_large"));
  };
  const bool are_points = report.basis == eval::Basis::keypoints;
  const std::string overlap = are_points ? "OKS" : "IoU";
  page.heading(report.headline().title, of("map"), Style::bold);
  page.row("over",
           fmt::format("{} 0.5 to 0.95, and scores above {:g}", overlap, report.thresholds->map));
  page.row("by " + overlap, fmt::format("{} at 0.5, {} at 0.75", of("map50"), of("map75")));
  page.row("by size", by_size("map"));
  page.row("recall", fmt::format("{} with 1 box for each image and class, {} with 10, {} with {}",
                                 of("ar1"), of("ar10"), of("ar100"), are_points ? 20 : 100));
  page.row("", by_size("ar"));
  if (report.basis != eval::Basis::boxes) {
    page.row("boxes", fmt::format("{} mAP, and {} at IoU 0.5", of("box_map"), of("box_map50")));
  }
  page.heading("By class", fmt::format("counts are for scores above {:g}, at {} 0.5",
                                       report.thresholds->counts, overlap));
}

/// With more classes than a screen holds, those with the most mistakes.
std::string class_table(const eval::Report& report) {
  constexpr std::size_t kMostRows = 100;
  constexpr std::size_t kRowsOfMany = 20;
  std::vector<eval::ClassScore> rows = report.classes;
  const bool are_many = rows.size() > kMostRows;
  if (are_many) {
    std::ranges::stable_sort(rows, std::greater(), [](const eval::ClassScore& row) {
      return row.counts.labelled + row.counts.predicted - 2 * row.counts.correct;
    });
    rows.resize(kRowsOfMany);
  }
  rows.push_back({0, "all", report.total, report.figures[0].value, report.figures[1].value});
  std::size_t width = 5;
  for (eval::ClassScore& row : rows) {
    // ImageNet's names go on with synonyms.
    row.label =
        printable(row.label.size() > 32 ? row.label.substr(0, row.label.find(", ")) : row.label);
    width = std::max(width, row.label.size());
  }
  const bool has_iou = report.basis == eval::Basis::pixels;
  const auto further = [&](std::string_view ap, std::string_view ap50, std::string_view iou) {
    if (report.thresholds) {
      return fmt::format("{:>7}{:>7}", ap, ap50);
    }
    return has_iou ? fmt::format("{:>7}", iou) : "";
  };
  std::string text = fmt::format("  {:<{}}  labelled  predicted  correct  precision  recall{}\n",
                                 "class", width, further("AP", "AP50", "IoU"));
  for (const auto& [id, label, counts, ap, ap50] : rows) {
    text += fmt::format("  {:<{}}{:>10}{:>11}{:>9}{:>11}{:>8}{}\n", label, width, counts.labelled,
                        counts.predicted, counts.correct, share(counts.precision()),
                        share(counts.recall()),
                        further(share(ap), share(ap50), share(ap ? ap : counts.iou())));
  }
  if (are_many) {
    text += fmt::format("  These {} have the most mistakes; --json lists all {}.\n", kRowsOfMany,
                        report.classes.size());
  }
  return text;
}

/// "3 dent, rust", of labels whose repeats are adjacent.
std::string grouped(const std::vector<std::string>& labels) {
  std::vector<std::string> groups;
  for (auto first = labels.begin(); first != labels.end();) {
    const auto end = std::find_if(first, labels.end(), [&](auto& next) { return next != *first; });
    groups.push_back(end - first > 1 ? fmt::format("{} {}", end - first, *first) : *first);
    first = end;
  }
  return fmt::to_string(fmt::join(groups, ", "));
}

void show_mistakes(const eval::Report& report, Page& page) {
  constexpr std::size_t kMostShown = 5;
  if (report.mistakes.empty()) {
    return;
  }
  page.heading(
      "Mistakes",
      fmt::format("in {}{}", counted(report.mistakes.size(), "image"),
                  report.mistakes.size() > kMostShown ? ", all of which --json lists" : ""));
  for (std::size_t i = 0; i < std::min(report.mistakes.size(), kMostShown); ++i) {
    const eval::Mistake& mistake = report.mistakes[i];
    page.row("image", mistake.source);
    page.row(report.basis != eval::Basis::classes ? " missed" : " is", grouped(mistake.missed));
    page.row(report.basis != eval::Basis::classes ? " false" : " got", grouped(mistake.spurious));
  }
}

void show_verdict(const eval::Report& report, Page& page) {
  if (report.verdicts.empty() && report.failures.empty()) {
    return;
  }
  page.heading("Verdict", report.passes() ? "pass" : "fail",
               report.passes() ? Style::green : Style::red);
  if (!report.failures.empty()) {
    page.row("failed",
             counted(report.failures.size(), "image") + " could not be read or run; " +
                 (report.basis == eval::Basis::verdicts ? "a part with no result counts as NG"
                                                        : "their labels count as missed"),
             Style::red);
  }
  for (const eval::Verdict& verdict : report.verdicts) {
    const std::optional value = verdict.figure.value;
    const std::string_view fault = verdict.is_ceiling ? "too high" : "too low";
    page.row(verdict.passes() ? "ok" : fault,
             fmt::format("{} is {}, and must be at {} {}", verdict.figure.title,
                         value ? fmt::format("{:.4f}", *value) : "not defined",
                         verdict.is_ceiling ? "most" : "least", verdict.limit),
             verdict.passes() ? Style::green : Style::red);
  }
}

std::string to_text(const eval::Report& report) {
  Page above;
  show_data(report, above);
  if (report.basis == eval::Basis::verdicts) {
    show_line(report.line.value_or(eval::LineScores()), above);
    show_verdict(report, above);
    return above.text();
  }
  show_figures(report, above);
  Page below;
  show_mistakes(report, below);
  if (report.line) {
    show_line(*report.line, below);
  }
  show_verdict(report, below);
  return above.text() + class_table(report) + (below.text().empty() ? "" : "\n") + below.text();
}

int run(const Command& command, bool json) {
  const eval::Report report =
      eval::evaluate(command.recipe.load(), command.data, options_of(command), progress_bar());
  int status = report.passes() ? 0 : 1;
  for (const auto& [source, error] : report.failures) {
    const std::string_view message = error.what();
    console().note(
        fmt::format("error: {}{}", message.starts_with(source) ? "" : source + ": ", message));
    status = std::max(status, exit_status(error.code()));
  }
  console().print(json ? to_json(report) + '\n' : to_text(report));
  return status;
}

}  // namespace evaluating
}  // namespace

Action declare_eval(Flags& flags) {
  const auto command = std::make_shared<evaluating::Command>();
  flags.add_recipe(command->recipe);
  flags.add({"DATA", "", &command->data,
             "Class folders, ok/ beside ng/, labelled images, a data.yaml or a COCO JSON file",
             kRequired});
  flags.add({"--min", "[FIGURE=]SHARE", &command->floors,
             "Exit 1 if the headline, or a figure such as map50 or recall, is below this"});
  flags.add(
      {"--score,--conf", "SCORE", &command->score, "mAP counts boxes above this; default: 0.001"});
  add_ceiling_flags(flags, command->max_escapes, command->max_false_rejects);
  flags.add({"--false-reject", "SHARE", &command->false_reject,
             "Find the threshold that rejects so many good parts; default: 0.01"});
  flags.add_iou(command->recipe);
  flags.add({"--split", "NAME", &command->split, "Of a data.yaml or of Pascal VOC; default: val"});
  flags.add({"--images", "DIR", &command->images, "The images of a COCO file; default: near it"});
  flags.add({"--classes", "FILE", &command->classes, "Names of the data's class numbers"});
  flags.add({"--offset", "N", &command->offset, "Add this to the data's class numbers"});
  flags.add({"--map", "NAME=LABEL", &command->map,
             "Tie a class of the data to one of the model's; with no LABEL, leave it out"});
  return [command](bool json) { return evaluating::run(*command, json); };
}

}  // namespace foveal::cli
