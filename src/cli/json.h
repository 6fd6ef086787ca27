#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

#include "foveal/error.h"

namespace foveal::cli {

using Json = nlohmann::ordered_json;

inline Json to_json(const Error& error) {
  return {{"code", name(error.code())}, {"message", error.what()}};
}

/// A file name need not be UTF-8; its stray bytes become U+FFFD.
inline std::string to_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

/// Rounded to a number of decimals, so that it prints as briefly.
inline double rounded(double value, int decimals) {
  const double scale = std::pow(10, decimals);
  return std::round(value * scale) / scale;
}

}  // namespace foveal::cli
