#include "pipeline/stages.h"

#include <algorithm>
#include <charconv>

#include "core/fail.h"
#include "pipeline/key_makers.h"

namespace foveal {
namespace {

constexpr std::string_view kStagePrefix = "stage.";
constexpr int kMostStages = 99;

/// 0 for a key that is no stage's.
int stage_number(std::string_view key) {
  if (!key.starts_with(kStagePrefix)) {
    return 0;
  }
  key.remove_prefix(kStagePrefix.size());
  int number = 0;
  std::from_chars(key.data(), key.data() + key.size(), number);
  return number > 0 && number <= kMostStages && key.starts_with(fmt::format("{}.", number)) ? number
                                                                                            : 0;
}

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
    const std::optional chosen = transposes.read(entry);
    if (!chosen) {
      entry.reject(fmt::format("must be {}, not {}", transposes.expects(), entry.text));
    }
    stage.transpose = *chosen;
  } else if (is_first_stage_key(entry.key) || entry.key == "run.custom_ops" ||
             entry.key == "run.optimization") {
    Settings settings{.model = stage.model, .run = stage.run};
    assign(entry, settings);
    stage.model = settings.model;
    stage.run = settings.run;
  } else {
    entry.reject(
        "is not a key of a stage, which takes model.path, outputs, transpose, and run.backend, "
        "device, provider, options, cuda, custom_ops and optimization");
  }
}

bool check_stage_key(const Entry& entry, Settings& /*settings*/) {
  const int number = stage_number(entry.key);
  if (number == 0) {
    entry.reject(
        "names no stage; write each as [[stage]], or count them from 1, as in stage.2.run.device");
  }
  ModelStage scratch;
  assign_to_stage(entries_of_stage({entry}, number).front(), scratch);
  return true;
}

RunOptions shared_by_stages(RunOptions run) {
  run.backend.clear();
  run.device.clear();
  run.device_index = 0;
  run.providers.clear();
  run.options.clear();
  run.cuda = {};
  run.extra_outputs.clear();
  run.input_range = nullptr;
  return run;
}

}  // namespace

std::vector<Key> values::stage_keys() {
  return {{.name = "stage",
           .expects = "[[stage]] tables; one key of one is as in stage.2.run.device",
           .help = "The parts of a model, which run in turn, each with its own file and device.",
           .assign = check_stage_key,
           .is_table = true}};
}

int count_stages(const Entries& entries) {
  int count = 0;
  for (const Entry& entry : entries) {
    count = std::max(count, stage_number(entry.key));
  }
  return count;
}

Entries entries_of_stage(const Entries& entries, int number) {
  Entries own;
  for (const Entry& entry : entries) {
    if (stage_number(entry.key) == number) {
      own.push_back(entry);
      own.back().key = key_within_stage(entry.key);
    }
  }
  return own;
}

std::string_view key_within_stage(std::string_view key) {
  return stage_number(key) > 0 ? key.substr(key.find('.', kStagePrefix.size()) + 1) : key;
}

bool is_first_stage_key(std::string_view key) {
  return key == "model.path" || key == "run.backend" || key == "run.device" ||
         key == "run.provider" || key.starts_with("run.options.") || key.starts_with("run.cuda.");
}

Entries fold_first_stage(Entries entries) {
  for (Entry& entry : entries) {
    if (stage_number(entry.key) == 1 && is_first_stage_key(key_within_stage(entry.key))) {
      entry.key = std::string(key_within_stage(entry.key));
    }
  }
  return entries;
}

Entries without_stages(Entries entries) {
  if (count_stages(entries) > 0) {
    std::erase_if(entries, [](const Entry& entry) {
      return stage_number(entry.key) > 0 || is_first_stage_key(entry.key);
    });
  }
  return entries;
}

std::vector<ModelStage> resolve_stages(const Entries& entries, const Settings& first) {
  std::vector<ModelStage> stages;
  const int count = count_stages(entries);
  for (int number = 1; number <= count; ++number) {
    ModelStage stage = number == 1 ? ModelStage{first.model, first.run}
                                   : ModelStage{.run = shared_by_stages(first.run)};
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
