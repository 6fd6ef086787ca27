#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>

#include "io/bytes.h"

namespace foveal {

/// Opens a file in memory with libtiff, at its first page, and keeps libtiff's messages off
/// standard error.
class TiffFile {
 public:
  explicit TiffFile(Bytes file);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  /// Goes to the page whose directory is at this offset, and forgets the faults of earlier ones.
  void turn_to(std::uint64_t directory);

  /// The value of a tag that holds one number, which must be of libtiff's type for it.
  template <class T>
  [[nodiscard]] T tag(std::uint32_t id, T absent = 0) const {
    TIFFGetField(get(), id, &absent);
    return absent;
  }

  /// Throws `bad_image` unless a call `succeeded`, and libtiff has told of no lost pixels.
  void check(bool succeeded) const;

 private:
  static tmsize_t read(thandle_t self, void* out, tmsize_t size);
  static toff_t seek(thandle_t self, toff_t offset, int origin);
  static int on_error(TIFF* tiff, void* self, const char* module, const char* format, va_list args);
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format,
                        va_list args);

  /// After reading a directory.
  void check_tags(bool succeeded);

  using Message = std::array<char, 256>;

  Bytes file_;
  toff_t position_ = 0;
  bool read_past_end_ = false;
  Message first_fault_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace foveal
