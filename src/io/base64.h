#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "io/bytes.h"

namespace foveal {

inline constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

inline std::string base64(Bytes bytes) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(bytes.size() - at, 3);
    const std::uint32_t bits = big_endian(bytes.subspan(at, count)) << (8 * (3 - count));
    for (std::size_t i = 0; i < 4; ++i) {
      text += i <= count ? kBase64Digits[bits >> (18 - 6 * i) & 63] : '=';
    }
  }
  return text;
}

/// Also takes broken lines, missing padding, and the digits that URLs use.
inline std::optional<std::string> from_base64(std::string_view text) {
  std::array<int, 256> values{};
  values.fill(-1);
  for (int value = 0; const unsigned char digit : kBase64Digits) {
    values[digit] = value++;
  }
  values['-'] = values['+'];
  values['_'] = values['/'];
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3 + 2);
  unsigned bits = 0;
  int count = 0;
  for (const unsigned char digit : text.substr(0, text.find_last_not_of("=\r\n") + 1)) {
    if (digit == '\r' || digit == '\n') {
      continue;
    }
    if (values[digit] < 0) {
      return std::nullopt;
    }
    bits = bits << 6 | values[digit];
    count += 6;
    if (count >= 8) {
      count -= 8;
      bytes += static_cast<char>(bits >> count);
    }
  }
  return count < 6 ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace foveal
