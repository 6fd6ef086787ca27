#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace foveal {

/// The characters of `text`, or nothing if it is not valid UTF-8.
std::optional<std::u32string> decode_utf8(std::string_view text);

/// A number that is no Unicode character becomes U+FFFD.
void append_utf8(std::string& text, char32_t character);

/// Valid UTF-8 with "\n" line ends and no byte order mark. The bytes are taken as UTF-16 after its
/// mark, as UTF-8 if they are valid, and otherwise as Windows-1252.
std::string normalize_text(std::string_view bytes);

}  // namespace foveal
