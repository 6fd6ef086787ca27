#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "foveal/tensor.h"

namespace foveal::serve {

static_assert(std::endian::native == std::endian::little, "tensors travel as they lie in memory");

/// A tensor's type as the protocol spells it.
struct Datatype {
  std::string_view name;
  DType dtype;
};

inline constexpr std::array kDatatypes = std::to_array<Datatype>({
    {"BOOL", DType::boolean},
    {"UINT8", DType::u8},
    {"UINT16", DType::u16},
    {"INT8", DType::i8},
    {"INT16", DType::i16},
    {"INT32", DType::i32},
    {"INT64", DType::i64},
    {"FP16", DType::f16},
    {"FP32", DType::f32},
    {"FP64", DType::f64},
});

/// The type whose elements are strings of any length.
inline constexpr std::string_view kBytes = "BYTES";

inline std::string_view datatype_of(DType dtype) {
  return std::ranges::find(kDatatypes, dtype, &Datatype::dtype)->name;
}

/// Calls `use` with a zero of the C++ type that stores an element; for f16, that holds its bits.
void with_element_type(DType dtype, const auto& use) {
  switch (dtype) {
    case DType::boolean:
    case DType::u8: return use(std::uint8_t{});
    case DType::f16:
    case DType::u16: return use(std::uint16_t{});
    case DType::i8: return use(std::int8_t{});
    case DType::i16: return use(std::int16_t{});
    case DType::i32: return use(std::int32_t{});
    case DType::i64: return use(std::int64_t{});
    case DType::f32: return use(float{});
    case DType::f64: return use(double{});
  }
}

}  // namespace foveal::serve
