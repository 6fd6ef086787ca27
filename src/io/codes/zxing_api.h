#pragma once

// What Foveal uses of the C API of zxing-cpp 3, which it loads on demand.

#include <array>
#include <cstdint>

#include "core/call_table.h"

namespace foveal::zxing {

/// A symbology's letter, and above it that of its variant. A space stands for all variants.
using Format = std::uint32_t;
constexpr Format format_of(char symbology, char variant = ' ') { return symbology | variant << 8; }

inline constexpr int kGrayImage = 0x01000000;

struct Position {
  /// x and y, clockwise from the top left.
  std::array<std::array<int, 2>, 4> corners;
};

// clang-format off
#define FOVEAL_FOR_EACH_ZXING_CALL(X)                                          \
  X(ZXing_ImageView_new, void*(const std::uint8_t*, int, int, int, int, int))  \
  X(ZXing_ImageView_delete, void(void*))                                       \
  X(ZXing_ReaderOptions_new, void*())                                          \
  X(ZXing_ReaderOptions_delete, void(void*))                                   \
  X(ZXing_ReaderOptions_setFormats, void(void*, const Format*, int))           \
  X(ZXing_ReadBarcodes, void*(const void*, const void*))                       \
  X(ZXing_Barcodes_delete, void(void*))                                        \
  X(ZXing_Barcodes_size, int(const void*))                                     \
  X(ZXing_Barcodes_at, const void*(const void*, int))                          \
  X(ZXing_Barcode_format, Format(const void*))                                 \
  X(ZXing_Barcode_text, char*(const void*))                                    \
  X(ZXing_Barcode_position, Position(const void*))                             \
  X(ZXing_LastErrorMsg, char*())                                               \
  X(ZXing_free, void(void*))
// clang-format on

struct Api {
  FOVEAL_FOR_EACH_ZXING_CALL(FOVEAL_DECLARE_CALL)
};

}  // namespace foveal::zxing
