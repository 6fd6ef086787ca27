#pragma once

// What all that writes JSON shares.

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "foveal/error.h"

namespace foveal {

/// NaN and infinity print as null.
using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json as_object(const auto& pairs) {
  Json object = Json::object();
  for (const auto& [key, value] : pairs) {
    object[key] = value;
  }
  return object;
}

Json as_array(const auto& items, const auto& describe) {
  Json array = Json::array();
  for (const auto& item : items) {
    array.push_back(describe(item));
  }
  return array;
}

inline Json json_of(const Error& error) {
  return {{"code", name(error.code())}, {"message", error.what()}};
}

/// Rounded to a number of decimals, so that it prints as briefly.
inline double rounded(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale;
}

/// One line, without its line end. A file name need not be UTF-8; its stray bytes become U+FFFD.
inline std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace foveal
