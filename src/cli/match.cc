#include "bringup/match/match.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/page.h"
#include "core/tensors.h"
#include "io/files.h"
#include "io/npy.h"
#include "pipeline/settings.h"

namespace foveal::cli {
namespace {
namespace matching {

using match::Report;
using match::Verdict;

struct Command {
  RecipeFlags recipe;
  std::string image;
  std::string tensor;
  std::string output;
};

std::string_view short_name(std::string_view key) {
  return key.starts_with("preprocess.") ? key.substr(key.find('.') + 1) : key;
}

void show_verdict(const Report& report, const std::string& tensor, Page& page) {
  constexpr std::array kVerdicts{"reproduced exactly", "reproduced, to within rounding",
                                 "no recipe fits, but one comes close", "no recipe fits"};
  constexpr std::array kStyles{Style::green, Style::green, Style::yellow, Style::red};
  const auto verdict = static_cast<std::size_t>(report.verdict);
  page.heading(tensor, kVerdicts[verdict], kStyles[verdict]);
  page.row("tensor", fmt::format("{} {}", name(report.dtype), describe(report.shape)));
  const Size frame = report.geometry.frame;
  const Rect placed = report.geometry.placed;
  page.row("image", fmt::format("{}x{}, resized to {}x{} and placed at ({}, {})", frame.width,
                                frame.height, placed.width, placed.height, placed.x, placed.y));
  const match::Residual& error = report.error;
  page.row("error",
           report.verdict == Verdict::exact
               ? "none: every element is equal"
               : fmt::format("at most {:.3g}, {:.3g} on average; {:.2f} pixel levels RMS; {:.1f} % "
                             "of elements are equal",
                             error.max_abs, error.mean_abs, error.rms_levels, 100 * error.equal));
  if (report.diagnosis) {
    page.row("because", report.diagnosis->text, Style::yellow);
  }
}

void show_recipe(const Report& report, const std::string& output, Page& page) {
  page.heading(report.fits() ? "Recipe" : "Nearest recipe",
               output.empty() ? "not written" : "written to " + output);
  page.row("preset", report.preset, report.fits() ? Style::green : Style::dim);
  for (const auto& [key, value] : report.settings) {
    const bool is_doubted = std::ranges::count(report.doubts, key, &match::Doubt::key) > 0;
    page.row(is_doubted ? "assumed" : "", fmt::format("{:<13} = {}", short_name(key), value),
             Style::yellow);
  }
}

void show_doubts(const std::vector<match::Doubt>& doubts, Page& page) {
  page.heading("What this image cannot tell");
  for (const match::Doubt& doubt : doubts) {
    page.row("",
             fmt::format("{:<13} = {}{}{}", short_name(doubt.key), doubt.taken,
                         doubt.others.empty() ? "" : ", or else ", fmt::join(doubt.others, ", ")));
    page.row("", "  " + doubt.advice);
  }
}

void show_differences(const std::vector<match::Difference>& differences, const std::string& given,
                      Page& page) {
  page.heading(given.empty() ? "The given keys" : given,
               differences.empty() ? "no key differs in effect"
                                   : "wrong in " + counted(differences.size(), "key"),
               differences.empty() ? Style::green : Style::red);
  for (const auto& [key, stated, found] : differences) {
    page.row("", fmt::format("{:<13} = {}, but the tensor has {}", short_name(key), stated, found));
  }
}

int run(const Command& command, bool json) {
  const RecipeFlags& flags = command.recipe;
  match::Options options;
  std::vector<std::filesystem::path> inputs{command.image, command.tensor, flags.path};
  if (!flags.path.empty() || !flags.shortcuts.empty() || !flags.overrides.empty()) {
    const Settings settings = read_settings(options.recipe.emplace(flags.load()).keys().main);
    inputs.insert(inputs.end(), {settings.model.path, settings.model.labels_file});
  }
  refuse_to_overwrite(command.output, inputs);
  match::require_replaceable(command.output, options);
  const Report report =
      match::match(command.image, read_npy(command.tensor), options, progress_bar());
  const std::string output = report.verdict == Verdict::far ? "" : command.output;
  if (!output.empty()) {
    report.recipe.save(output);
  }

  Page page;
  show_verdict(report, command.tensor, page);
  show_recipe(report, output, page);
  if (!report.doubts.empty()) {
    show_doubts(report.doubts, page);
  }
  if (report.differences) {
    show_differences(*report.differences, flags.path, page);
  }
  console().print(json ? to_json(report, output) + '\n' : page.text());
  return report.fits() ? 0 : 1;
}

}  // namespace matching
}  // namespace

Action declare_match(Flags& flags) {
  const auto command = std::make_shared<matching::Command>();
  flags.add({"IMAGE", "", &command->image, "An image, or - for standard input", kRequired});
  flags.add(
      {"TENSOR", "", &command->tensor, "The .npy that the training code made from it", kRequired});
  flags.add({"-o,--output", "FILE", &command->output, "Where to write the recipe"});
  flags.add({"--recipe", "FILE", &command->recipe.path,
             "A recipe to compare with and to mend, or a bare model file"});
  flags.add_overrides(command->recipe);
  return [command](bool json) { return matching::run(*command, json); };
}

}  // namespace foveal::cli
