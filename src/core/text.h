#pragma once

#include <span>
#include <string>
#include <string_view>

namespace foveal {

std::string_view trim(std::string_view text);

/// Lowers ASCII letters only.
std::string lowercase(std::string_view text);

/// "1 image" or "2 images".
std::string counted(std::size_t count, std::string_view noun);

/// "512 bytes", "48.2 kB", "3.6 MB" or "12.0 GB".
std::string size_text(double bytes);

/// "a, b or c".
std::string alternatives(std::span<const std::string_view> words);

/// The candidate that the fewest typing slips lead to, or nothing if none is close.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace foveal
