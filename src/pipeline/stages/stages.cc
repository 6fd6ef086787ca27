#include "pipeline/stages/stages.h"

#include <algorithm>
#include <charconv>

#include "backends/run_keys.h"
#include "core/fail.h"
#include "recipe/stages.h"
#include "recipe/values.h"

namespace foveal {
namespace {

/// For an entry of `entries_of_stage`.
void assign_to_stage(const Entry& entry, ModelStage& stage) {
  static const values::Choice<Transpose> transposes{{"auto", Transpose::automatic},
                                                    {"none", Transpose::none},
                                                    {"to-nchw", Transpose::to_nchw},
                                                    {"to-nhwc", Transpose::to_nhwc}};
  if (entry.key == "outputs") {
    stage.outputs = values::Texts::read(entry).value_or(std::vector<std::string>{""});
    if (std::ranges::any_of(stage.outputs, [&](const std::string& name) {
          return name.empty() || std::ranges::count(stage.outputs, name) > 1;
        })) {
      entry.reject("must be a list of different names, not " + entry.text);
    }
  } else if (entry.key == "transpose") {
    stage.transpose = values::read_or_reject(transposes, entry);
  } else if (entry.key == "model.path") {
    stage.model = values::read_or_reject(values::Path(), entry);
  } else if (is_first_stage_key(entry.key) || entry.key == "run.custom_ops" ||
             entry.key == "run.optimization") {
    if (run_table().assign(entry, stage.run) == nullptr) {
      entry.reject("is not a key; `foveal keys` lists them");
    }
  } else {
    entry.reject(
        "is not a key of a stage, which takes model.path, outputs, transpose, and run.backend, "
        "device, provider, precision, options, cuda, custom_ops and optimization");
  }
}

void check_stage_key(const Entry& entry) {
  const int number = stage_number(entry.key);
  if (number == 0) {
    entry.reject(
        "names no stage; write each as [[stage]], or count them from 1, as in stage.2.run.device");
  }
  ModelStage scratch;
  assign_to_stage(entries_of_stage({entry}, number).front(), scratch);
}

RunOptions shared_by_stages(RunOptions run) {
  run.backend.clear();
  run.device.clear();
  run.device_index = 0;
  run.providers.clear();
  run.options.clear();
  run.cuda = {};
  run.precision = Precision::f32;
  run.extra_outputs.clear();
  run.input_range = nullptr;
  return run;
}

}  // namespace

KeyInfo stage_key() {
  return {.name = "stage",
          .expects = "[[stage]] tables; one key of one is as in stage.2.run.device",
          .help = "The parts of a model, which run in turn, each with its own file and device.",
          .check = check_stage_key,
          .nesting = KeyInfo::Nesting::values};
}

std::vector<ModelStage> resolve_stages(const Entries& entries, const RunOptions& first) {
  std::vector<ModelStage> stages;
  const int count = count_stages(entries);
  for (int number = 1; number <= count; ++number) {
    ModelStage stage = number == 1 ? ModelStage{model_files(entries).front(), first}
                                   : ModelStage{.run = shared_by_stages(first)};
    for (const Entry& entry : entries_of_stage(entries, number)) {
      assign_to_stage(entry, stage);
    }
    if (stage.model.empty()) {
      fail(ErrorCode::bad_recipe, "stage {0} names no model; set stage.{0}.model.path", number);
    }
    if (stage.run.cuda.keep_outputs && number < count) {
      fail(ErrorCode::bad_recipe,
           "stage {} hands its outputs on through the host, so only the last stage can have "
           "run.cuda.keep_outputs",
           number);
    }
    stages.push_back(std::move(stage));
  }
  return stages;
}

std::vector<std::filesystem::path> model_files(const Entries& entries) {
  std::vector<std::filesystem::path> files;
  for (int number = 1; number <= std::max(count_stages(entries), 1); ++number) {
    const Entry* path = find_entry(
        entries, number == 1 ? "model.path" : fmt::format("stage.{}.model.path", number));
    files.push_back(path != nullptr ? values::Path::read(*path).value_or("") : "");
  }
  return files;
}

}  // namespace foveal
