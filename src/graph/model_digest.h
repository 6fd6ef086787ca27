#pragma once

#include <filesystem>
#include <string>

namespace foveal {

/// 32 hexadecimal digits that follow the content of a model file and of its external weights, and
/// not their times or their folder. It tells models apart, but is no guard against a forger.
std::string model_digest(const std::filesystem::path& model);

}  // namespace foveal
