#include "bringup/dump/dump.h"

#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/page.h"
#include "core/fail.h"
#include "core/tensors.h"

namespace foveal::cli {
namespace dumping {
namespace {

struct Arguments {
  RecipeFlags recipe;
  std::vector<std::string> inputs;
  std::string folder;
  dump::Options options;
  double max_mb = options.max_bytes / 1e6;
  double memory_mb = options.memory_bytes / 1e6;
  bool list = false;
};

/// Each tensor once, with its range and counts over all the images.
std::vector<dump::TensorFile> totals_of(const dump::Report& report) {
  std::vector<dump::TensorFile> totals;
  for (const dump::ImageFiles& image : report.images) {
    for (std::size_t i = 0; i < image.tensors.size(); ++i) {
      const dump::TensorFile& one = image.tensors[i];
      if (i == totals.size()) {
        totals.push_back(one);
        continue;
      }
      totals[i].min = std::fmin(totals[i].min, one.min);
      totals[i].max = std::fmax(totals[i].max, one.max);
      totals[i].nan += one.nan;
      totals[i].inf += one.inf;
    }
  }
  return totals;
}

std::string to_text(const dump::Report& report) {
  const std::size_t dumped =
      std::ranges::count_if(report.images, [](const auto& image) { return !image.error; });
  const std::vector<dump::TensorFile> totals = totals_of(report);
  Page page;
  page.heading(report.about.model,
               fmt::format("{} on the {}", report.about.backend, report.about.device));
  page.line(fmt::format("{:>16} {:>10}  {:<22}name", "min", "max", "shape"), Style::dim);
  for (const dump::TensorFile& tensor : totals) {
    const bool is_finite = tensor.nan + tensor.inf == 0;
    page.line(
        fmt::format("{:<6}{:>10.4g} {:>10.4g}  {:<21} {}{}{}", name(tensor.kind), tensor.min,
                    tensor.max, fmt::format("{} {}", name(tensor.dtype), describe(tensor.shape)),
                    tensor.name, tensor.type.empty() ? "" : " (" + tensor.type + ")",
                    is_finite ? "" : fmt::format(": {} NaN, {} Inf", tensor.nan, tensor.inf)),
        is_finite ? Style::plain : Style::red);
  }
  page.heading("Wrote", fmt::format("{} for {}, {}", counted(totals.size(), "tensor"),
                                    counted(dumped, "image"), size_text(report.bytes)));
  std::size_t by_runtime = 0;
  for (const dump::ImageFiles& image : report.images) {
    by_runtime += image.runtime_files.size();
  }
  if (by_runtime > 0) {
    page.row("layers", counted(by_runtime, "file") +
                           " in CANN's format, in each image's folder `ascend`; `msaccucmp.py "
                           "convert` makes .npy files of them");
  }
  page.row("index", (report.folder / dump::kIndexName).string());
  return page.text();
}

int list(const Arguments& given, bool json) {
  const std::vector<dump::Layer> layers = dump::list_layers(given.recipe.load(), given.options);
  std::string text;
  for (const dump::Layer& layer : layers) {
    text += fmt::format("{:<20} {}{}\n", printable(layer.type), printable(layer.name),
                        layer.node.empty() ? "" : "  from " + printable(layer.node));
  }
  console().print(json ? dump::to_json(layers) + '\n' : text);
  return 0;
}

int run(Arguments& given, bool json) {
  require(!given.inputs.empty() && !given.folder.empty(),
          "a dump needs images and a folder: foveal dump RECIPE INPUT... -o DIR");
  given.options.folder = given.folder;
  given.options.max_bytes = given.max_mb * 1e6;
  given.options.memory_bytes = given.memory_mb * 1e6;
  const dump::Report report =
      dump::dump(given.recipe.load(), given.inputs, given.options, progress_bar());
  int status = 0;
  for (const dump::ImageFiles& image : report.images) {
    if (image.error) {
      console().note(std::string("error: ") + image.error->what());
      status = exit_status(image.error->code());
    }
  }
  console().print(json ? to_json(report) + '\n' : to_text(report));
  return status;
}

}  // namespace
}  // namespace dumping

Action declare_dump(Flags& flags) {
  const auto given = std::make_shared<dumping::Arguments>();
  flags.add_recipe(given->recipe);
  flags.add_thresholds(given->recipe);
  flags.add({"INPUT", "", &given->inputs, "Images or folders"});
  flags.add({"-o,--output", "DIR", &given->folder, "Where the .npy files and their index go"});
  flags.add({"--layers", "PATTERN", &given->options.layers,
             "Also the layers of this name or pattern; '*' is all"});
  flags.add({"--type", "OP", &given->options.types, "Also the layers of this operator"});
  flags.add({"--list", "", &given->list, "Only print the layers' names"});
  flags.add({"--max-size", "MB", &given->max_mb, "Refuse a larger dump; default: 4000"});
  flags.add(
      {"--memory", "MB", &given->memory_mb, "Hold this much of layers at once; default: 256"});
  return [given](bool json) {
    return given->list ? dumping::list(*given, json) : dumping::run(*given, json);
  };
}

}  // namespace foveal::cli
