#pragma once

// Protocol Buffers' wire format, field by field, so that a model's weights are passed over.
//
// It does not use libprotobuf: a program that links Foveal often has another release of that,
// through OpenCV, gRPC or PyTorch, and two in one process abort it at start-up.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace foveal::proto {

struct Damaged {};

/// A message's bytes, which never change. Copies and parts share them, and keep them alive.
class Message {
 public:
  Message() = default;
  Message(std::shared_ptr<const void> owner, std::string_view bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}
  explicit Message(std::string bytes) {
    const auto owner = std::make_shared<const std::string>(std::move(bytes));
    *this = {owner, *owner};
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// `inner` must lie within `bytes()`.
  [[nodiscard]] Message part(std::string_view inner) const { return {owner_, inner}; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

struct Field {
  std::uint64_t number = 0;
  /// Of a varint.
  std::uint64_t value = 0;
  /// Of a string, a message, a packed list or a value of fixed size.
  std::string_view bytes;
  bool is_varint = false;
  /// As it stands in the message, with its tag.
  std::string_view whole;
};

inline std::string_view take_bytes(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) {
    throw Damaged();
  }
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

inline std::uint64_t take_varint(std::string_view& rest) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = static_cast<std::uint8_t>(take_bytes(rest, 1).front());
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) {
      return value;
    }
  }
  throw Damaged();
}

inline Field take_field(std::string_view& rest) {
  const std::string_view start = rest;
  const std::uint64_t tag = take_varint(rest);
  Field field{.number = tag / 8, .is_varint = tag % 8 == 0};
  switch (field.number == 0 ? -1 : static_cast<int>(tag % 8)) {
    case 0: field.value = take_varint(rest); break;
    case 1: field.bytes = take_bytes(rest, 8); break;
    case 2: field.bytes = take_bytes(rest, take_varint(rest)); break;
    case 5: field.bytes = take_bytes(rest, 4); break;
    default: throw Damaged();
  }
  field.whole = start.substr(0, start.size() - rest.size());
  return field;
}

template <class Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  while (!message.empty()) {
    visit(take_field(message));
  }
}

/// The last field of this number, which is the one that counts. Its number is 0 if there is none.
inline Field find_field(std::string_view message, std::uint64_t number) {
  Field found;
  for_each_field(message,
                 [&](const Field& field) { found = field.number == number ? field : found; });
  return found;
}

/// The message's fields of any other number.
inline std::string without(std::string_view message, std::initializer_list<std::uint64_t> numbers) {
  std::string kept;
  for_each_field(message, [&](const Field& field) {
    kept += std::ranges::count(numbers, field.number) == 0 ? field.whole : std::string_view();
  });
  return kept;
}

/// Calls `visit` for each integer of a repeated field, packed or not.
template <class Visit>
void for_each_integer(const Field& field, const Visit& visit) {
  if (field.is_varint) {
    visit(static_cast<std::int64_t>(field.value));
  }
  for (std::string_view rest = field.bytes; !rest.empty();) {
    visit(static_cast<std::int64_t>(take_varint(rest)));
  }
}

inline std::string encode_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) {
    bytes += static_cast<char>(value | 0x80);
  }
  return bytes + static_cast<char>(value);
}

/// What precedes the bytes of a field that holds a string or a message.
inline std::string encode_header(std::uint64_t number, std::size_t size) {
  return encode_varint(number * 8 + 2) + encode_varint(size);
}

inline std::string encode(std::uint64_t number, std::string_view bytes) {
  return encode_header(number, bytes.size()).append(bytes);
}

inline std::string encode_integer(std::uint64_t number, std::int64_t value) {
  return encode_varint(number * 8) + encode_varint(static_cast<std::uint64_t>(value));
}

}  // namespace foveal::proto
