#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <optional>

#include "io/label_table.h"
#include "io/unicode.h"

namespace foveal {
namespace {

std::size_t line_of(const YAML::Mark& mark) { return mark.is_null() ? 0 : mark.line + 1; }

/// The library would take the first of two equal keys without a word.
std::optional<YAML::Node> member(const YAML::Node& map, std::string_view key,
                                 const LabelTable& table) {
  std::optional<YAML::Node> found;
  for (auto pair = map.begin(); map.IsMap() && pair != map.end(); ++pair) {
    if (pair->first.Scalar() == key) {
      if (found) {
        table.reject(line_of(pair->first.Mark()), fmt::format("the key {} occurs twice", key));
      }
      found.emplace(pair->second);
    }
  }
  return found;
}

bool is_whole_number(const YAML::Node& node) {
  return !node.Scalar().empty() &&
         node.Scalar().find_first_not_of("0123456789") == std::string::npos;
}

void add_name(std::string_view id, const YAML::Node& name, std::size_t line, LabelTable& table) {
  if (!name.IsScalar() || first_foreign_line(name.Scalar())) {
    table.reject(line, fmt::format("class {} has no plain name; write one in quotes", id));
  }
  table.add(id, name.Scalar(), line);
}

bool maps_names_to_ids(const YAML::Node& names) {
  bool does = names.IsMap();
  for (auto pair = names.begin(); does && pair != names.end(); ++pair) {
    does = is_whole_number(pair->second) && !is_whole_number(pair->first);
  }
  return does;
}

void add_names(const YAML::Node& names, LabelTable& table) {
  const bool is_name_to_id = maps_names_to_ids(names);
  std::size_t place = 0;
  for (const auto& item : names) {
    if (names.IsSequence()) {
      add_name(std::to_string(place++), item, line_of(item.Mark()), table);
    } else if (is_name_to_id) {
      add_name(item.second.Scalar(), item.first, line_of(item.first.Mark()), table);
    } else if (is_whole_number(item.first)) {
      add_name(item.first.Scalar(), item.second, line_of(item.first.Mark()), table);
    } else {
      table.reject(line_of(item.first.Mark()),
                   fmt::format("'{}' is no class id; list the classes under `names:`",
                               mend_utf8(item.first.Scalar())));
    }
  }
}

void add_document(const YAML::Node& document, LabelTable& table) {
  std::optional<YAML::Node> found;
  for (const std::string_view key : kLabelKeys) {
    // One that holds a number may be a class, or a count of them.
    if (const std::optional value = member(document, key, table);
        value && !is_whole_number(*value)) {
      found.emplace(*value);
    }
  }
  const YAML::Node& names = found ? *found : document;
  if (!names.IsSequence() && !names.IsMap()) {
    table.reject(line_of(names.Mark()), "the names must be a YAML list, or a map from id to name");
  }
  add_names(names, table);
  if (const std::optional count = found ? member(document, "nc", table) : std::nullopt;
      count && count->as<std::size_t>(0) != names.size()) {
    table.reject(line_of(count->Mark()), fmt::format("nc is {}, but there are {} names",
                                                     mend_utf8(count->Scalar()), names.size()));
  }
}

}  // namespace

void add_yaml_labels(const std::string& text, LabelTable& table) {
  try {
    add_document(YAML::Load(text), table);
  } catch (const YAML::Exception& error) {
    table.reject(line_of(error.mark), "this is not valid YAML: " + mend_utf8(error.msg));
  }
}

}  // namespace foveal
