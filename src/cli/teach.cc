#include "bringup/teach/teach.h"

#include <fmt/ranges.h>

#include <ranges>

#include "cli/commands.h"
#include "cli/page.h"
#include "core/fail.h"
#include "core/own_files.h"
#include "core/text.h"
#include "io/json.h"
#include "io/unicode.h"

namespace foveal::cli {
namespace {
namespace teaching {

struct Command {
  RecipeFlags keys;
  std::vector<std::string> inputs;
  std::vector<std::string> bad;
  std::string output;
  std::string page;
  std::string backbone;
  std::string update;
  std::string undo;
  std::optional<double> false_reject;
  int patches = teach::Options().patches;
  bool any_size = false;
};

void list(std::string_view label, std::span<const teach::ScoredImage> images, Page& page,
          Style style = Style::dim) {
  for (const teach::ScoredImage& one : images) {
    page.row(std::exchange(label, ""), fmt::format("{:.3f} {}", one.score, one.source), style);
  }
}

std::string to_text(const teach::Report& report) {
  constexpr std::size_t kHighestShown = 3;
  Page page;
  page.heading(report.recipe.string());
  page.row("images",
           fmt::format("{} of {}x{}{}", counted(report.good.size(), "good part"),
                       report.frame.width, report.frame.height,
                       report.copies > 0
                           ? fmt::format(", not counting {} that repeat one", report.copies)
                           : ""));
  page.row("backbone", fmt::format("{} at {}x{}", report.backbone.string(), report.input.width,
                                   report.input.height));
  page.row("layers", fmt::to_string(fmt::join(report.layers, " and ")));
  const std::span<const teach::ScoredImage> good = report.good;
  const std::size_t unlike = std::ranges::count_if(good, &teach::ScoredImage::is_unlike);
  list("left out", report.left_out, page, Style::red);
  list("unlike", good.first(unlike), page, Style::yellow);
  list("highest", good.subspan(unlike, std::min(kHighestShown, good.size() - unlike)), page);
  page.heading("False rejects", report.expectation(), Style::bold);
  page.row("", fmt::format("19 times in 20, the rate is from {}", describe(report.interval)));
  if (!report.bad.empty()) {
    page.heading("Bad parts", fmt::format("AUROC {:.3f}", report.scores().auroc().value_or(0)));
    page.line(fmt::format("{:<14}{:<36}false rejects", "decode.score", "escapes"), Style::dim);
    for (const auto& [threshold, false_rejects, escapes] : report.tradeoffs()) {
      page.line(
          fmt::format("{:<14.3f}{:<36}{}", threshold, describe(escapes), describe(false_rejects)));
    }
  }
  page.heading("Wrote");
  page.row("recipe", report.recipe.string());
  page.row("model", report.model == report.backbone ? "" : report.model.string());
  page.row("bank", fmt::format("{}, {}", report.bank.string(), size_text(report.bank_bytes)));
  page.row("report", report.page.string());
  return page.text();
}

std::string to_text(const teach::UpdateReport& report) {
  Page page;
  page.heading(report.bank.string(), fmt::format("patches added: {}", report.added_patches));
  for (const auto& [source, before, after] : report.parts) {
    const bool passes = after <= report.threshold;
    page.row(passes ? "OK" : "NG", fmt::format("{:.3f}, from {:.3f}: {}", after, before, source),
             passes ? Style::green : Style::red);
  }
  return page.text();
}

int update(const Command& command, bool json) {
  require(command.bad.empty() && command.output.empty() && command.page.empty() &&
              command.backbone.empty() && !command.false_reject &&
              command.patches == teach::Options().patches,
          "--update changes only the bank, so it takes no --output, --backbone, --bad, "
          "--false-reject, --patches or --report");
  RecipeFlags recipe = command.keys;
  recipe.path = command.update;
  const teach::UpdateReport report =
      teach::update(recipe.load(), command.inputs, command.any_size, progress_bar());
  console().print(json ? to_json(report) + '\n' : to_text(report));
  return report.passes() ? 0 : 1;
}

int undo(const Command& command, bool json) {
  require(command.inputs.empty() && command.update.empty() && command.output.empty(),
          "--undo takes only its recipe");
  RecipeFlags recipe = command.keys;
  recipe.path = command.undo;
  const std::string bank = teach::undo_update(recipe.load()).bank;
  console().print((json ? json_text({{"bank", bank}})
                        : printable(bank) + " is as it was before its latest update") +
                  '\n');
  return 0;
}

int learn(const Command& command, bool json) {
  teach::Options options{.good = command.inputs,
                         .bad = command.bad,
                         .output = command.output,
                         .page = command.page,
                         .python = package_python(),
                         .keys = command.keys.load(),
                         .patches = command.patches,
                         .any_size = command.any_size};
  options.false_reject = command.false_reject.value_or(options.false_reject);
  if (!command.backbone.empty()) {
    options.backbone = Recipe::load(command.backbone);
  }
  const teach::Report report = teach::teach(options, progress_bar());
  console().print(json ? to_json(report) + '\n' : to_text(report));
  return 0;
}

}  // namespace teaching
}  // namespace

Action declare_teach(Flags& flags) {
  const auto command = std::make_shared<teaching::Command>();
  flags.add({"GOOD", "", &command->inputs, "Images and folders of good parts"});
  flags.add({"-o,--output", "RECIPE", &command->output,
             "The .toml file to write, with the bank and the backbone's layers beside it"});
  flags.add({"--backbone", "RECIPE", &command->backbone,
             "An ONNX image model, or a taught recipe; default: ResNet-18, fetched once"});
  flags.add({"--false-reject", "SHARE", &command->false_reject,
             "Of good parts, which sets the threshold; default: 0.01"});
  flags.add(
      {"--bad", "DIR", &command->bad, "Bad parts, to count the escapes; they are not learnt"});
  flags.add({"--size", "WxH", command->keys.setter("preprocess.size"),
             "The backbone's input; default: the images' shape, with the pixels of 320x320"});
  flags.add({"--tile", "WxH", command->keys.setter("tile.size"),
             "Inspect large frames in tiles of this size"});
  flags.add({"--patches", "N", &command->patches, "The bank's size for each view; default: 2048"});
  flags.add(
      {"--any-size", "", &command->any_size, "Take images of different sizes, such as crops"});
  flags.add(
      {"--report", "FILE.html", &command->page, "The page to write; default: beside the recipe"});
  flags.add(
      {"--update", "RECIPE", &command->update, "Add these good parts to a taught recipe's bank"});
  flags.add({"--undo", "RECIPE", &command->undo, "Take back its latest update"});
  flags.add_overrides(command->keys);
  return [command](bool json) {
    if (!command->undo.empty()) {
      return teaching::undo(*command, json);
    }
    require(!command->inputs.empty(), "GOOD is required: images or folders of good parts");
    return (command->update.empty() ? teaching::learn : teaching::update)(*command, json);
  };
}

}  // namespace foveal::cli
