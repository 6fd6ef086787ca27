#include "bringup/selftest/selftest.h"

#include "bringup/doctor/sysroot.h"
#include "bringup/selftest/trial.h"
#include "cli/commands.h"
#include "cli/page.h"
#include "core/fail.h"

namespace foveal::cli {
namespace {

struct SelftestCommand {
  RecipeFlags recipe;
  selftest::Options options;
  std::vector<std::string> trial;
};

std::string to_text(const selftest::Report& report, const std::string& file) {
  Page page;
  page.heading("Trials");
  for (const selftest::Trial& trial : report.trials) {
    const std::string what = doctor::join({trial.runner, trial.device}, " on ");
    page.row(trial.passes() ? "pass" : "fail",
             doctor::join({what, trial.model, counted(trial.checks.size(), "check")}),
             trial.passes() ? Style::green : Style::red);
    for (const selftest::Check& check : trial.checks) {
      page.row("", check.fault.empty() ? "" : fmt::format("- {}: {}", check.title, check.fault));
    }
  }
  for (const std::string& accelerator : report.untested) {
    page.row("untested", accelerator, Style::yellow);
  }
  page.heading("Result", report.verdict(), report.verdict() == "pass" ? Style::green : Style::red);
  page.row("report", file);
  return page.text();
}

int run_selftest(const SelftestCommand& command, bool json) {
  if (!command.trial.empty()) {
    selftest::answer_trial(command.trial);
  }
  selftest::Options options = command.options;
  options.command = "/proc/self/exe";
  const RecipeFlags& recipe = command.recipe;
  if (!recipe.path.empty() || !recipe.shortcuts.empty() || !recipe.overrides.empty()) {
    options.recipe = recipe.load();
  }
  const selftest::Report report = selftest::run(options, progress_bar());
  console().print(json ? to_json(report) + '\n' : to_text(report, options.report));
  return report.verdict() == "pass" ? 0 : 1;
}

}  // namespace

Action declare_selftest(Flags& flags) {
  const auto command = std::make_shared<SelftestCommand>();
  selftest::Options& options = command->options;
  flags.add(
      {"RECIPE", "", &command->recipe.path, "A recipe or a model to try too; an NPU needs one"});
  flags.add_overrides(command->recipe);
  flags.add({"--only-recipe", "", &options.only_recipe, "Try nothing else"});
  flags.add({"--image", "FILE", &options.image,
             "An image with objects, for a model with NMS, which finds none in noise"});
  flags.add({"--timeout", "SECONDS", &options.timeout_seconds, "For each trial; default: 600"});
  flags.add({"--report", "FILE.json", &options.report, "Write all that was found, to send to us"});
  flags.add({"--trial", "WORD", &command->trial, ""});
  return [command](bool json) { return run_selftest(*command, json); };
}

}  // namespace foveal::cli
