#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// Reads class names from a label file's text or from a model's metadata. Errors name `origin`,
/// whose extension may tell the form.
std::vector<std::string> parse_labels(std::string_view text, std::string_view origin);

/// Whether a label says that its class stands for nothing.
bool names_background(std::string_view label);

}  // namespace foveal
