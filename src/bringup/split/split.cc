#include "bringup/split/split.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "bringup/inspect/inspect.h"
#include "bringup/recipe_files.h"
#include "bringup/settled_recipe.h"
#include "bringup/split/cut_types.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "io/files.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/loading/no_model.h"
#include "recipe/stages.h"
#include "tasks/decoding.h"

namespace foveal::split {
namespace {

namespace fs = std::filesystem;

void require_whole_onnx(const Entries& entries, const fs::path& model) {
  if (model.empty()) {
    fail_for_no_model();
  }
  require(count_stages(entries) == 0,
          "the recipe has stages already; split one stage's file, and add a [[stage]] table");
  if (const ModelFormat format = detect_model_format(model); format != ModelFormat::onnx) {
    fail(ErrorCode::bad_model,
         "only an ONNX model can be split, and the format of {} is {}; split the ONNX file, and "
         "convert its first part",
         model.string(), name(format));
  }
}

void take_suggestion(const Recipe& recipe, Report& report) {
  // A fallback's model would be cut elsewhere.
  const std::optional suggestion =
      inspect::inspect(Recipe(Recipe::Keys{recipe.keys().main})).suggestion;
  if (!suggestion) {
    fail(ErrorCode::bad_argument,
         "`foveal inspect` suggests no cut for {}; name the tensors with --at, from those that "
         "`foveal dump --list` shows",
         report.model.string());
  }
  report.at = suggestion->tensors;
  report.reason = suggestion->reason;
}

Crossing describe_crossing(const OnnxValue& value, bool was_named) {
  Crossing crossing{value.name, value.dtype().value_or(DType::f32), {}, {}, was_named};
  for (const OnnxAxis& axis : value.axes().value_or(std::vector<OnnxAxis>())) {
    crossing.shape.push_back(axis.length);
  }
  Shape one = crossing.shape;
  if (one.size() > 1 && one[0] < 0) {
    one[0] = 1;
  }
  if (std::ranges::count(one, -1) == 0) {
    crossing.bytes = element_count(one) * size_of(crossing.dtype);
  }
  return crossing;
}

/// Says how the cut differs from the one that was asked for.
void list_crossing(const OnnxCut& cut, Report& report) {
  std::vector<std::string> added;
  std::vector<std::string> left = report.at;
  for (std::size_t i = 0; i < cut.crossing.size(); ++i) {
    const bool was_named = std::erase(left, cut.crossing[i].original) > 0;
    report.crossing.push_back(describe_crossing(cut.first.outputs[i], was_named));
    if (!was_named) {
      added.push_back(cut.crossing[i].original);
    }
  }
  if (!left.empty()) {
    warn(
        fmt::format("'{}' will not cross: the second part needs only what is made of it, or its "
                    "quantised form",
                    fmt::join(left, "', '")));
  }
  if (!added.empty()) {
    warn(fmt::format("the second part also needs '{}', which the first passes on",
                     fmt::join(added, "', '")));
  }
}

/// Through drafts, so that a weight that cannot be read leaves an earlier pair as it was.
void write_parts(const OnnxCut& cut, std::vector<Part>& parts) {
  const ScratchFolder drafts;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const OnnxDocument& part = i == 0 ? cut.first : cut.second;
    part.write(drafts.path() / parts[i].path.filename());
    parts[i].operators = part.nodes.size();
  }
  for (Part& part : parts) {
    for (const fs::path& file : {onnx_weights_file(part.path), part.path}) {
      if (const fs::path draft = drafts.path() / file.filename(); fs::exists(draft)) {
        write_file(file, InputFile(draft, ErrorCode::bad_file).whole());
        part.bytes += fs::file_size(draft);
      }
    }
  }
}

Recipe staged(const Recipe& recipe, const std::vector<Part>& parts) {
  Recipe::Keys keys = recipe.keys();
  if (std::erase_if(keys.main,
                    [](const Entry& entry) { return entry.key == "run.cuda.keep_outputs"; }) > 0) {
    warn("run.cuda.keep_outputs is left out, since the last stage runs on the CPU");
  }
  for (const auto& [key, value] : {std::pair("model.path", parts[0].path.string()),
                                   {"stage.2.model.path", parts[1].path.string()},
                                   {"stage.2.run.device", "cpu"}}) {
    keys.main.push_back({.key = key, .items = {value}, .origin = "split"});
  }
  // A fallback with a whole model of its own no longer inherits what is now the first stage's.
  for (Entries& fallback : keys.fallbacks) {
    if (find_entry(fallback, "model.path") != nullptr) {
      Entries inherited = with_fallback(recipe.keys().main, fallback);
      std::erase_if(inherited, [](const Entry& entry) { return !is_first_stage_key(entry.key); });
      fallback.insert(fallback.begin(), inherited.begin(), inherited.end());
    }
  }
  return Recipe(std::move(keys));
}

}  // namespace

Report split(const Recipe& recipe, const Options& options) {
  const Settings settings = read_settings(recipe.keys().main);
  require_whole_onnx(recipe.keys().main, settings.model.path);
  const OnnxDocument whole = OnnxDocument::read(settings.model.path);
  Report report{settings.model.path, options.output, options.at};
  if (report.recipe.empty()) {
    report.recipe = settings.model.path.stem().native() + "-split.toml";
    // Its user may since have named a compiled model in it.
    require(!fs::exists(report.recipe), "{} exists; to replace it, name it as the output",
            report.recipe.string());
  }
  std::vector<fs::path> inputs = files_of(recipe);
  std::ranges::move(whole.files(), std::back_inserter(inputs));
  require_output(report.recipe, ".toml");
  refuse_to_overwrite(report.recipe, inputs);
  for (const char* extension : {".1.onnx", ".2.onnx"}) {
    const fs::path path = fs::path(report.recipe).replace_extension(extension);
    require_output(path, ".onnx");
    refuse_to_overwrite(path, inputs);
    refuse_to_overwrite(onnx_weights_file(path), inputs);
    report.parts.push_back({path});
  }
  if (report.at.empty()) {
    take_suggestion(recipe, report);
  }
  OnnxCut cut = cut_onnx(whole, report.at);
  add_types(whole, settings, cut);
  list_crossing(cut, report);
  const Recipe written = staged(with_settled_keys(recipe), report.parts);
  write_parts(cut, report.parts);
  written.save(report.recipe);
  return report;
}

}  // namespace foveal::split
