#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace foveal {

using Bytes = std::span<const std::uint8_t>;

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

/// The number that up to four bytes spell, lowest first.
inline std::uint32_t little_endian(Bytes bytes) {
  std::uint32_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    value = value << 8 | bytes[i];
  }
  return value;
}

/// The number that up to four bytes spell, highest first.
inline std::uint32_t big_endian(Bytes bytes) {
  std::uint32_t value = 0;
  for (const std::uint8_t byte : bytes) {
    value = value << 8 | byte;
  }
  return value;
}

/// Reads numbers of up to eight bytes in one byte order. One that lies beyond the end is 0.
struct Numbers {
  Bytes bytes;
  bool is_big_endian = false;

  std::uint64_t operator()(std::size_t offset, std::size_t size) const {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size && offset + size <= bytes.size(); ++i) {
      value = value << 8 | bytes[offset + (is_big_endian ? i : size - 1 - i)];
    }
    return value;
  }
};

}  // namespace foveal
