#include "graph/openvino_ir.h"

#include <yaml-cpp/yaml.h>
#include <nlohmann/json.hpp>
#include "core/fail.h"
#include "io/files.h"
#include "io/unicode.h"

namespace foveal {
namespace {

/// YAML leaves numbers and flags unquoted, and spells them as JSON does.
nlohmann::ordered_json json_of_scalar(const YAML::Node& node) {
  const auto parsed = nlohmann::ordered_json::parse(node.Scalar(), nullptr, false);
  const bool is_typed = node.Tag() == "?" && (parsed.is_number() || parsed.is_boolean());
  return is_typed ? parsed : nlohmann::ordered_json(node.Scalar());
}

/// No entry that Foveal reads lies deeper than one level.
std::string text_of_note(const YAML::Node& node) {
  if (!node.IsSequence() && !node.IsMap()) {
    return node.Scalar();
  }
  nlohmann::ordered_json json;
  for (const auto& item : node) {
    if (node.IsMap()) {
      json[item.first.Scalar()] = json_of_scalar(item.second);
    } else {
      json.push_back(json_of_scalar(item));
    }
  }
  return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

}  // namespace

std::vector<std::filesystem::path> ir_files(const std::filesystem::path& model) {
  const std::filesystem::path weights = std::filesystem::path(model).replace_extension(".bin");
  std::error_code absent;
  return std::filesystem::exists(weights, absent) ? std::vector{model, weights}
                                                  : std::vector{model};
}

std::map<std::string, std::string, std::less<>> read_ir_metadata(
    const std::filesystem::path& model) {
  const std::filesystem::path file = model.parent_path() / "metadata.yaml";
  std::map<std::string, std::string, std::less<>> notes;
  if (std::error_code absent; !std::filesystem::exists(file, absent)) {
    return notes;
  }
  try {
    const YAML::Node document = YAML::Load(read_text(file, ErrorCode::bad_model));
    if (document.IsMap() && document["author"].as<std::string>("") == "Ultralytics") {
      for (const auto& entry : document) {
        notes[entry.first.Scalar()] = text_of_note(entry.second);
      }
    }
  } catch (const YAML::Exception& error) {
    fail(ErrorCode::bad_model, "{} is not valid YAML: {}", file.string(), mend_utf8(error.what()));
  }
  return notes;
}

}  // namespace foveal
