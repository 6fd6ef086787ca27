#include "io/unicode.h"

#include <array>
#include <bit>
#include <cstdint>

#include "io/bytes.h"

namespace foveal {
namespace {

constexpr char32_t kReplacement = 0xfffd;
constexpr char32_t kByteOrderMark = 0xfeff;
/// The first character that takes 1, 2, 3 and 4 bytes in UTF-8.
constexpr std::array<char32_t, 4> kFirstOfLength = {0, 0x80, 0x800, 0x10000};

bool is_character(char32_t code) { return code < 0xd800 || (code >= 0xe000 && code <= 0x10ffff); }

std::u32string decode_utf16(Bytes bytes, bool is_big_endian) {
  std::u32string text;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    const Bytes pair = bytes.subspan(i, 2);
    const char32_t unit = is_big_endian ? big_endian(pair) : little_endian(pair);
    if ((unit & ~0x3ffU) == 0xdc00 && !text.empty() && (text.back() & ~0x3ffU) == 0xd800) {
      text.back() = 0x10000 + ((text.back() & 0x3ff) << 10 | (unit & 0x3ff));
    } else {
      text += unit;
    }
  }
  if (bytes.size() % 2 != 0) {
    text += kReplacement;
  }
  return text;
}

std::u32string decode_windows_1252(Bytes bytes) {
  // Bytes 0x80 to 0x9f. All others are their own code points.
  constexpr std::u32string_view kExtras =
      U"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
  static_assert(kExtras.size() == 32);
  std::u32string text;
  for (const char32_t byte : bytes) {
    text += byte >= 0x80 && byte < 0xa0 ? kExtras[byte - 0x80] : byte;
  }
  return text;
}

std::u32string decode_any(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return decode_utf16(bytes_of(bytes), bytes.starts_with('\xfe'));
  }
  bytes.remove_prefix(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
  std::optional<std::u32string> text = decode_utf8(bytes);
  return text ? *std::move(text) : decode_windows_1252(bytes_of(bytes));
}

}  // namespace

std::optional<std::u32string> decode_utf8(std::string_view text) {
  std::u32string characters;
  for (Bytes rest = bytes_of(text); !rest.empty();) {
    const std::size_t ones = std::countl_one(rest.front());
    const std::size_t length = ones == 0 ? 1 : ones;
    if (ones == 1 || ones > 4 || length > rest.size()) {
      return std::nullopt;
    }
    char32_t code = rest.front() & (0x7f >> ones);
    for (const std::uint8_t byte : rest.subspan(1, length - 1)) {
      if ((byte & 0xc0) != 0x80) {
        return std::nullopt;
      }
      code = code << 6 | (byte & 0x3f);
    }
    if (code < kFirstOfLength[length - 1] || !is_character(code)) {
      return std::nullopt;
    }
    characters += code;
    rest = rest.subspan(length);
  }
  return characters;
}

void append_utf8(std::string& text, char32_t character) {
  const char32_t code = is_character(character) ? character : kReplacement;
  std::size_t following = 3;
  while (code < kFirstOfLength[following]) {
    --following;
  }
  const unsigned marker = following == 0 ? 0 : 0xff80 >> following;
  text += static_cast<char>(marker | code >> (6 * following));
  while (following-- > 0) {
    text += static_cast<char>(0x80 | ((code >> (6 * following)) & 0x3f));
  }
}

std::string normalize_text(std::string_view bytes) {
  std::string text;
  char32_t previous = 0;
  for (const char32_t character : decode_any(bytes)) {
    // Files that were joined have a mark at each seam.
    if (character != kByteOrderMark && (character != '\n' || previous != '\r')) {
      append_utf8(text, character == '\r' ? U'\n' : character);
    }
    previous = character;
  }
  return text;
}

}  // namespace foveal
