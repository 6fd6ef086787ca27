#include "pipeline/settings.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "backends/run_keys.h"
#include "pipeline/cascade/keys.h"
#include "pipeline/loading/threads.h"
#include "pipeline/preprocessing/further_inputs.h"
#include "pipeline/preprocessing/tiling.h"
#include "pipeline/stages/stages.h"
#include "tasks/decoding.h"
#include "tasks/presets.h"

namespace foveal {
namespace {

bool assign_labels(const Entry& entry, ModelSettings& model) {
  model.labels_file = values::Path::read(entry).value_or("");
  model.labels = entry.is_list ? values::Texts::read(entry).value_or(std::vector<std::string>())
                               : std::vector<std::string>();
  return !model.labels_file.empty() || !model.labels.empty();
}

/// Whether a value of model.labels is "ok,defect" or "[ok, defect]", and not a path.
bool lists_labels(std::string_view value) {
  constexpr std::array kExtensions =
      std::to_array<std::string_view>({".txt", ".names", ".csv", ".tsv", ".json", ".yaml", ".yml"});
  std::error_code absent;
  return (value.find(',') != std::string_view::npos || value.starts_with('[')) &&
         std::ranges::count(kExtensions,
                            lowercase(std::filesystem::path(value).extension().native())) == 0 &&
         !std::filesystem::exists(value, absent);
}

const Table<ModelSettings>& model_table() {
  using M = ModelSettings;
  using T = Table<M>;
  static const T table({
      T::custom<&M::version>(
          "version", "1", "The recipe's format.",
          [](const Entry& entry, M&) { return values::whole(1, 1).read(entry).has_value(); }),
      T::custom<&M::preset>("preset", alternatives(preset_names()),
                            "A frozen set of keys to start from.",
                            [](const Entry& entry, M& model) {
                              model.preset = values::read_word(entry);
                              return find_preset(model.preset) != nullptr;
                            }),
      T::key<&M::path>("model.path", values::Path(), "The model file."),
      T::custom<&M::labels>("model.labels", "a path, or a list of names",
                            "Class names. Default: those in the model's metadata.", assign_labels)
          .with(&KeyInfo::takes_names, lists_labels)
          .with(&KeyInfo::is_path,
                [](const Entry& entry, std::string_view) { return !entry.is_list; }),
  });
  return table;
}

}  // namespace

ReadOptions Settings::read_options(bool is_judged) const {
  ReadOptions options = input;
  options.keep_depth = preprocess.keep_depth;
  options.is_judged = is_judged;
  return options;
}

Settings read_settings(const Entries& entries) {
  const Entries all = with_preset(entries);
  return {.model = model_table().read(all),
          .input = input_table().read(all),
          .preprocess = preprocess_table().read(all),
          .baked = baked_table().read(all),
          .tile = tile_table().read(all, {.enabled = has_table(all, "tile")}),
          .run = run_table().read(all),
          .cpus = cpu_table().read(all).cpus};
}

void list_pipeline_keys(std::vector<KeyInfo>& keys) {
  model_table().list(keys);
  input_source_table().list(keys);
  input_table().list(keys);
  preprocess_table().list(keys);
  baked_table().list(keys);
  tile_table().list(keys);
  list_decode_keys(keys);
  run_table().list(keys);
  cpu_table().list(keys);
  keys.push_back(stage_key());
  then_table().list(keys);
  code_table().list(keys);
}

}  // namespace foveal
