#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace foveal {

/// The characters of `text`, or nothing if it is not valid UTF-8.
std::optional<std::u32string> decode_utf8(std::string_view text);

/// `character` must be one of Unicode's.
void append_utf8(std::string& text, char32_t character);

/// With U+FFFD for whatever is not UTF-8.
std::string mend_utf8(std::string_view bytes);

/// The first line, from 1, that is not UTF-8 or has a zero byte, as UTF-16 does.
std::optional<std::size_t> first_foreign_line(std::string_view bytes);

/// With "\n" line ends and no byte order mark.
std::string normalize_text(std::string_view text);

/// Makes a file name or a label safe for a terminal: control characters and bytes that are not
/// UTF-8 become "\xNN".
std::string printable(std::string_view text);

}  // namespace foveal
