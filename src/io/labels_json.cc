#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "io/label_table.h"

namespace foveal {
namespace {

using Json = nlohmann::json;

/// Moves the quoted string at the front of `rest` to `json`, in JSON's quotes and escapes.
void translate_string(std::string_view& rest, std::string& json) {
  const char quote = rest.front();
  json += '"';
  std::size_t i = 1;
  for (; i < rest.size() && rest[i] != quote; ++i) {
    if (rest[i] != '\\' || i + 1 == rest.size()) {
      json += rest[i] == '"' ? "\\\"" : rest.substr(i, 1);
    } else if (rest[++i] == '\'') {
      json += '\'';
    } else {
      json += rest[i] == 'x' ? "\\u00" : rest.substr(i - 1, 2);
    }
  }
  json += i < rest.size() ? "\"" : "";
  rest.remove_prefix(std::min(i + 1, rest.size()));
}

/// Rewrites what Python prints as JSON, with its lines kept: single quotes, numbers as keys, and
/// trailing commas. JSON passes through unchanged.
std::string python_to_json(std::string_view rest) {
  std::string json;
  const auto is_followed_by = [&](std::size_t length, std::string_view marks) {
    const std::size_t next = rest.find_first_not_of(" \t\n", length);
    return next != std::string_view::npos && marks.find(rest[next]) != std::string_view::npos;
  };
  while (!rest.empty()) {
    if (rest.front() == '\'' || rest.front() == '"') {
      translate_string(rest, json);
      continue;
    }
    const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789"));
    const std::string_view token = number.empty() ? rest.substr(0, 1) : number;
    if (!number.empty() && is_followed_by(number.size(), ":")) {
      json += fmt::format("\"{}\"", number);
    } else if (token != "," || !is_followed_by(1, "]}")) {
      json += token;
    }
    rest.remove_prefix(token.size());
  }
  return json;
}

Json parse(const std::string& text, const LabelTable& table) {
  // The parser would keep the last of two equal keys, and so lose a class.
  std::vector<std::set<std::string>> keys;
  const auto check_keys = [&](int /*depth*/, Json::parse_event_t event, const Json& value) {
    if (event == Json::parse_event_t::object_start) {
      keys.emplace_back();
    } else if (event == Json::parse_event_t::object_end) {
      keys.pop_back();
    } else if (event == Json::parse_event_t::key &&
               !keys.back().insert(value.get<std::string>()).second) {
      table.reject(0, fmt::format("the key {} occurs twice", value.dump()));
    }
    // Keeps no value: with a callback, the parser searches an array after each object in it.
    return event == Json::parse_event_t::object_start ||
           event == Json::parse_event_t::array_start || event == Json::parse_event_t::key;
  };
  try {
    std::ignore = Json::parse(text, check_keys);
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view read = std::string_view(text).substr(0, error.byte);
    table.reject(1 + std::ranges::count(read.substr(0, read.find_last_not_of(" \t\n")), '\n'),
                 "it starts like JSON or a Python dict, but is not valid here");
  } catch (const Json::out_of_range&) {
    table.reject(0, "a number in it is too large");
  }
}

/// A name is a string, or as Keras has it a pair of a synset and a string.
std::string name_of(const Json& value, std::string_view id, const LabelTable& table) {
  const bool is_pair = value.is_array() && value.size() == 2;
  const Json& name = is_pair ? value.back() : value;
  if (!name.is_string()) {
    table.reject(
        0, fmt::format("'{}' has a JSON {} where a class name should be", id, value.type_name()));
  }
  return name.get<std::string>();
}

}  // namespace

void add_json_labels(std::string_view text, LabelTable& table) {
  const Json document = parse(python_to_json(text), table);
  const Json* labels = &document;
  for (const std::string_view key : kLabelKeys) {
    if (document.contains(key) && document[key].is_structured()) {
      labels = &document[key];
    }
  }
  const bool is_name_to_id =
      labels->is_object() && std::ranges::all_of(*labels, &Json::is_number_integer);
  for (const auto& item : labels->items()) {
    if (is_name_to_id) {
      table.add(item.value().dump(), item.key());
    } else {
      table.add(item.key(), name_of(item.value(), item.key(), table));
    }
  }
}

}  // namespace foveal
