#include "bringup/check/check.h"

#include "cli/commands.h"
#include "cli/compare.h"
#include "cli/line_scores.h"
#include "cli/page.h"
#include "cli/timing.h"

namespace foveal::cli {
namespace {

struct CheckCommand {
  RecipeFlags recipe;
  std::string reference;
  check::Options options;
};

std::string to_text(const check::Report& report) {
  constexpr std::array kStyles{Style::green, Style::yellow, Style::red, Style::dim};
  Page page;
  page.heading(report.title);
  for (const check::Step& step : report.steps) {
    page.row(name(step.status), fmt::format("{}: {}", step.name, step.summary),
             kStyles[static_cast<std::size_t>(step.status)]);
    for (const std::string& detail : step.details) {
      page.row("", "- " + detail);
    }
  }
  page.heading("Result", report.passes() ? "PASS" : "FAIL",
               report.passes() ? Style::green : Style::red);
  for (const std::string& reason : report.reasons()) {
    page.row("because", reason, Style::red);
  }
  page.row("report", report.page);
  page.row("baseline", report.baseline_file);
  return page.text();
}

int run_check(const CheckCommand& command, bool json) {
  const Recipe recipe = command.recipe.load();
  check::Options options = command.options;
  options.title = std::filesystem::path(command.recipe.path).filename();
  options.box.command = "/proc/self/exe";
  if (!command.reference.empty()) {
    options.reference = check::load_reference(command.reference, recipe);
  }
  const check::Report report = check::check(recipe, options, progress_bar());
  console().print(json ? to_json(report) + '\n' : to_text(report));
  if (report.error) {
    return exit_status(report.error->code());
  }
  return report.passes() ? 0 : 1;
}

}  // namespace

Action declare_check(Flags& flags) {
  const auto command = std::make_shared<CheckCommand>();
  check::Options& options = command->options;
  flags.add_recipe(command->recipe);
  flags.add_thresholds(command->recipe);
  flags.add({"INPUT", "", &options.inputs, "Images or folders, like those in service", kRequired});
  flags.add({"--reference", "RECIPE", &command->reference,
             "Whose answers are right; default: the same model, unoptimised on the CPU"});
  flags.add({"--report", "FILE.html", &options.report, "Write a page with all that was found"});
  flags.add({"--baseline", "FILE.json", &options.baseline,
             "If it passes, write how these images look and score, for a station's alarms"});
  flags.add({"--data", "DATA", &options.data, "Labelled images, as `foveal eval` takes them"});
  flags.add({"--min-accuracy", "X", &options.min_accuracy,
             "Fail if top-1, mAP or AUROC on them is below this"});
  add_ceiling_flags(flags, options.max_escapes, options.max_false_rejects);
  add_timing_flags(flags, options.timing);
  add_limit_flags(flags, options.limits);
  return [command](bool json) { return run_check(*command, json); };
}

}  // namespace foveal::cli
