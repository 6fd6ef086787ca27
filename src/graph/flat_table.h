#pragma once

#include <flatbuffers/table.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "io/bytes.h"

namespace foveal {

/// A FlatBuffers table, read by field ids with no generated code. Each read is verified first, and
/// throws `Damaged` if it would leave the buffer. An absent field is zero or empty.
class FlatTable {
 public:
  struct Damaged {};

  /// A buffer that starts on a multiple of 8 bytes. It must outlive its tables.
  class Buffer {
   public:
    explicit Buffer(Bytes bytes)
        : start_(bytes.data()),
          allowance_(kMostRereads * bytes.size()),
          // A larger file keeps its weights behind the FlatBuffer.
          verifier_(start_, std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)) {}

    FlatTable root() {
      const std::size_t offset = verifier_.VerifyOffset(0);
      check(offset != 0);
      return {reinterpret_cast<const flatbuffers::Table*>(start_ + offset), *this};
    }

   private:
    friend FlatTable;
    static constexpr std::size_t kMostRereads = 16;

    const std::uint8_t* start_;
    std::size_t allowance_;
    flatbuffers::Verifier verifier_;
  };

  static void check(bool is_sound) {
    if (!is_sound) {
      throw Damaged();
    }
  }

  /// Counts bytes as read, as `numbers`, `text` and `tables` do. Tables may share their contents,
  /// so a small buffer could unfold into gigabytes. Throws once it has been read many times over.
  void charge(std::size_t bytes) const {
    check(bytes <= buffer_->allowance_);
    buffer_->allowance_ -= bytes;
  }

  template <class T>
  [[nodiscard]] T number(int id) const {
    check(table_->VerifyField<T>(buffer_->verifier_, slot(id), sizeof(T)));
    return table_->GetField<T>(slot(id), 0);
  }

  template <class T>
  [[nodiscard]] std::vector<T> numbers(int id) const {
    const auto* list = vector<T>(id);
    std::vector<T> values(list != nullptr ? list->size() : 0);
    charge(values.size() * sizeof(T));
    if (!values.empty()) {
      // The verifier does not check the elements' alignment.
      std::memcpy(values.data(), list->Data(), values.size() * sizeof(T));
    }
    return values;
  }

  [[nodiscard]] Bytes bytes(int id) const {
    const auto* list = vector<std::uint8_t>(id);
    return list != nullptr ? Bytes(list->data(), list->size()) : Bytes();
  }

  [[nodiscard]] std::string_view text(int id) const {
    const Bytes letters = bytes(id);
    charge(letters.size());
    return text_of(letters);
  }

  [[nodiscard]] std::optional<FlatTable> table(int id) const {
    const auto* child = pointer<flatbuffers::Table>(id);
    return child != nullptr ? std::optional(FlatTable(child, *buffer_)) : std::nullopt;
  }

  [[nodiscard]] std::vector<FlatTable> tables(int id) const {
    std::vector<FlatTable> children;
    const auto* list = vector<flatbuffers::Offset<flatbuffers::Table>>(id);
    for (flatbuffers::uoffset_t i = 0; list != nullptr && i < list->size(); ++i) {
      children.push_back({list->Get(i), *buffer_});
    }
    charge(children.size() * sizeof(flatbuffers::uoffset_t));
    return children;
  }

  /// Where a field is stored, or null.
  [[nodiscard]] const std::uint8_t* address(int id) const { return table_->GetAddressOf(slot(id)); }

 private:
  FlatTable(const flatbuffers::Table* table, Buffer& buffer) : table_(table), buffer_(&buffer) {
    check(table->VerifyTableStart(buffer.verifier_) && buffer.verifier_.EndTable());
  }

  static flatbuffers::voffset_t slot(int id) { return 4 + 2 * id; }

  template <class T>
  [[nodiscard]] const T* pointer(int id) const {
    check(table_->VerifyOffset(buffer_->verifier_, slot(id)));
    return table_->GetPointer<const T*>(slot(id));
  }

  template <class T>
  [[nodiscard]] const flatbuffers::Vector<T>* vector(int id) const {
    const auto* list = pointer<flatbuffers::Vector<T>>(id);
    check(buffer_->verifier_.VerifyVector(list));
    return list;
  }

  const flatbuffers::Table* table_;
  Buffer* buffer_;
};

}  // namespace foveal
