#include "bringup/tune/tune.h"

#include <fmt/ranges.h>
#include <algorithm>

#include "cli/commands.h"
#include "cli/compare.h"
#include "cli/page.h"
#include "core/own_files.h"
#include "io/files.h"

namespace foveal::cli {
namespace {

std::string list_tuned(const tune::Keys& keys) {
  std::string text;
  for (const auto& [key, value] : keys) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", key, value);
  }
  return text;
}

void show_trial(const tune::Trial& trial, Page& page) {
  using Verdict = tune::Trial::Verdict;
  const std::string keys = list_tuned(trial.keys);
  const double loss = trial.loss.value_or(0);
  const std::string cost = loss >= 5e-4 ? fmt::format(", at a loss of {:.3f}", loss) : "";
  if (trial.verdict == Verdict::rejected) {
    const std::string gain = trial.speedup ? fmt::format(" would be {:.2f}x", *trial.speedup) : "";
    page.row("rejected", fmt::format("{}{}{}: {}", keys, gain, cost, trial.reason), Style::yellow);
  } else if (trial.speedup) {
    page.row(fmt::format("{:.2f}x", *trial.speedup), keys + cost,
             trial.verdict == Verdict::faster ? Style::green : Style::dim);
  } else if (trial.verdict == Verdict::no_time) {
    page.row("no time", keys, Style::yellow);
  }
}

std::string to_text(const tune::Report& report) {
  Page page;
  page.heading(
      fmt::format("Trials for {}", name(report.goal)),
      "each beside the best before it, with the answers of " + counted(report.images, "image"));
  std::string unavailable;
  for (const tune::Trial& trial : report.trials) {
    show_trial(trial, page);
    if (trial.verdict == tune::Trial::Verdict::unavailable) {
      unavailable += (unavailable.empty() ? "" : ", ") + trial.keys.back().second;
    }
  }
  if (std::ranges::count(report.trials, tune::Trial::Verdict::rejected, &tune::Trial::verdict) >
      0) {
    page.row("", "(A is the recipe as it was given, and B the candidate)");
  }
  page.row("not here", unavailable.empty() ? "" : unavailable + "; --json says why");
  if (!report.extras.empty()) {
    page.row("install", fmt::format("`pip install 'foveal[{}]'` would give it more to try",
                                    fmt::join(report.extras, ",")));
  }
  page.heading("Measured again",
               report.keys.empty() ? "nothing is faster than the recipe as it is"
                                   : fmt::format("{:.2f}x as fast", report.speedup),
               report.keys.empty() ? Style::plain : Style::green);
  const auto speed = [](const tune::Speed& one) {
    return fmt::format("{:.1f} frames a second; p50 {:.1f} ms, p99 {:.1f} ms", one.frames_a_second,
                       one.latency.p50, one.latency.p99);
  };
  page.row("given", speed(report.given));
  page.row("tuned", report.keys.empty() ? "" : speed(report.tuned));
  page.row("keys", list_tuned(report.keys));
  page.row("wrote", report.output);
  return page.text();
}

}  // namespace

Action declare_tune(Flags& flags) {
  const auto recipe = std::make_shared<RecipeFlags>();
  const auto options = std::make_shared<tune::Options>();
  flags.add_recipe(*recipe);
  flags.add_thresholds(*recipe);
  flags.add({"INPUT", "", &options->inputs, "Images or folders, like those in service", kRequired});
  flags.add({"-o,--output", "RECIPE", &options->output, "The .toml file to write", kRequired});
  flags.add({"--for", "GOAL",
             [options](const std::string& goal) { options->goal = tune::goal_named(goal); },
             "latency or throughput; default: throughput"});
  flags.add({"--seconds", "S", &options->seconds, "The time limit; default: 60"});
  const auto keeps_model = std::make_shared<bool>();
  flags.add({"--same-model", "", keeps_model.get(), "Do not try an int8 copy of the model"});
  add_limit_flags(flags, options->limits);
  flags.add_raw(options->raw);
  return [recipe, options, keeps_model](bool json) {
    options->python = *keeps_model ? "" : package_python();
    refuse_to_overwrite(options->output, {recipe->path});
    const tune::Report report = tune::tune(recipe->load(), *options, progress_bar());
    console().print(json ? to_json(report) + '\n' : to_text(report));
    return 0;
  };
}

}  // namespace foveal::cli
