#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace foveal {

/// 32 hexadecimal digits that follow the content of a model file and of its external weights, and
/// not their times or their folder. It tells models apart, but is no guard against a forger.
std::string model_digest(const std::filesystem::path& model);

/// The same of these files' content, and then of a text.
std::string content_digest(std::span<const std::filesystem::path> files,
                           std::string_view text = {});

}  // namespace foveal
