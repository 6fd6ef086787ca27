#include "io/unicode.h"

#include <utf8.h>

#include <algorithm>
#include <iterator>

#include "core/fail.h"

namespace foveal {

std::optional<std::u32string> decode_utf8(std::string_view text) {
  return utf8::is_valid(text) ? std::optional(utf8::utf8to32(text)) : std::nullopt;
}

void append_utf8(std::string& text, char32_t character) { utf8::append(character, text); }

std::string mend_utf8(std::string_view bytes) { return utf8::replace_invalid(bytes); }

std::optional<std::size_t> first_foreign_line(std::string_view bytes) {
  const std::size_t fault = std::min(utf8::find_invalid(bytes), bytes.find('\0'));
  if (fault == std::string_view::npos) {
    return std::nullopt;
  }
  return 1 + std::ranges::count(normalize_text(bytes.substr(0, fault)), '\n');
}

std::string normalize_text(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string clean;
  clean.reserve(text.size());
  while (!text.empty()) {
    // Files that were joined have a mark at each seam.
    if (text.starts_with(kByteOrderMark)) {
      text.remove_prefix(kByteOrderMark.size());
    } else {
      clean += text.front() == '\r' ? '\n' : text.front();
      text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
    }
  }
  return clean;
}

std::string printable(std::string_view text) {
  const std::optional characters = decode_utf8(text);
  const auto is_control = [](char32_t c) { return c < 0x20 || (c >= 0x7f && c < 0xa0); };
  std::string safe;
  if (!characters) {
    for (const unsigned char byte : text) {
      safe += byte >= 0x7f || is_control(byte) ? fmt::format("\\x{:02x}", byte)
                                               : std::string(1, static_cast<char>(byte));
    }
    return safe;
  }
  for (const char32_t character : *characters) {
    if (is_control(character)) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned>(character));
    } else if ((character >= 0x2028 && character <= 0x202e) ||
               (character >= 0x2066 && character <= 0x2069)) {
      // These break a line, or turn the rest of it round.
      safe += fmt::format("\\u{:04x}", static_cast<unsigned>(character));
    } else {
      append_utf8(safe, character);
    }
  }
  return safe;
}

}  // namespace foveal
