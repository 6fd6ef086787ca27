#pragma once

// Protocol Buffers' messages field by field, so that a model's weights are passed over, not copied.

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <climits>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace foveal::proto {

struct Damaged {};

struct Field {
  int number = 0;
  /// Of a varint, or the bits of a fixed-size value.
  std::uint64_t value = 0;
  /// Of a string, a message or a packed list.
  std::string_view bytes;
  bool has_bytes = false;
  /// As it stands in the message, with its tag.
  std::string_view whole;
};

inline google::protobuf::io::CodedInputStream stream_of(std::string_view bytes) {
  if (bytes.size() > INT_MAX) {
    throw Damaged();
  }
  return google::protobuf::io::CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
}

template <class Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  auto stream = stream_of(message);
  for (std::size_t start = 0; start < message.size(); start = stream.CurrentPosition()) {
    const std::uint32_t tag = stream.ReadTag();
    Field field{.number = static_cast<int>(tag >> 3), .has_bytes = tag % 8 == 2};
    std::uint32_t word = 0;
    bool read = false;
    switch (tag % 8) {
      case 0: read = stream.ReadVarint64(&field.value); break;
      case 1: read = stream.ReadLittleEndian64(&field.value); break;
      case 2:
        read = stream.ReadVarint32(&word) && stream.Skip(static_cast<int>(word));
        field.bytes = read ? message.substr(stream.CurrentPosition() - word, word) : "";
        break;
      case 5:
        read = stream.ReadLittleEndian32(&word);
        field.value = word;
        break;
      default: break;
    }
    if (!read || field.number == 0) {
      throw Damaged();
    }
    field.whole = message.substr(start, stream.CurrentPosition() - start);
    visit(field);
  }
}

/// The last field of this number, which is the one that counts. Its number is 0 if there is none.
inline Field find_field(std::string_view message, int number) {
  Field found;
  for_each_field(message,
                 [&](const Field& field) { found = field.number == number ? field : found; });
  return found;
}

/// Calls `visit` for each integer of a repeated field, packed or not.
template <class Visit>
void for_each_integer(const Field& field, const Visit& visit) {
  if (!field.has_bytes) {
    return visit(static_cast<std::int64_t>(field.value));
  }
  for (auto stream = stream_of(field.bytes);
       std::cmp_less(stream.CurrentPosition(), field.bytes.size());) {
    std::uint64_t value = 0;
    if (!stream.ReadVarint64(&value)) {
      throw Damaged();
    }
    visit(static_cast<std::int64_t>(value));
  }
}

/// A field that holds a string or a message.
inline std::string encode(int number, std::string_view bytes) {
  using Output = google::protobuf::io::CodedOutputStream;
  std::array<std::uint8_t, 16> head{};
  std::uint8_t* end = Output::WriteVarint32ToArray(number << 3 | 2, head.data());
  end = Output::WriteVarint64ToArray(bytes.size(), end);
  return std::string(head.data(), end).append(bytes);
}

}  // namespace foveal::proto
