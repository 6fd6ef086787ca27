#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "io/codes/zxing_api.h"

namespace foveal {

struct CodeFormat {
  std::string_view name;
  zxing::Format format;
  /// Without a checksum, stripes or half of a code can pass for one.
  bool has_checksum = true;
};

inline constexpr std::array kCodeFormats = std::to_array<CodeFormat>({
    {"qr", zxing::format_of('Q')},
    {"data-matrix", zxing::format_of('d')},
    {"aztec", zxing::format_of('z', 'c')},
    {"pdf417", zxing::format_of('L')},
    {"code-128", zxing::format_of('C')},
    {"code-93", zxing::format_of('G')},
    {"ean-upc", zxing::format_of('E')},
    {"databar", zxing::format_of('e')},
    {"code-39", zxing::format_of('A'), false},
    {"itf", zxing::format_of('I'), false},
    {"codabar", zxing::format_of('F'), false},
});

}  // namespace foveal
