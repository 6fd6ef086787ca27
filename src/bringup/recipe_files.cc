#include "bringup/recipe_files.h"

#include "graph/onnx_document.h"
#include "pipeline/cascade/keys.h"
#include "pipeline/settings.h"
#include "pipeline/stages/stages.h"
#include "tasks/decoding.h"

namespace foveal {

std::vector<std::filesystem::path> files_of(const Recipe& recipe) {
  std::vector<std::filesystem::path> files;
  for (const Entries& entries : all_choices(recipe.keys())) {
    for (const Entry& entry : entries) {
      files.emplace_back(entry.origin.substr(0, entry.origin.rfind(':')));
    }
    for (const std::filesystem::path& model : model_files(entries)) {
      files.insert(files.end(), {model, onnx_weights_file(model)});
    }
    files.push_back(read_settings(entries).model.labels_file);
    files.push_back(bank_of(entries));
  }
  return files;
}

}  // namespace foveal
