#include "ops/shim.h"

#include <functional>
#include <map>
#include <string>

#include "core/formats.h"
#include "foveal/error.h"
#include "foveal/simd.h"

namespace foveal::shim {
namespace {

/// Array in shim.py.
struct Array {
  std::uint8_t* data;
  const char* format;
  std::int64_t dtype, rank, width, height, bits, matrix, range;
  std::array<std::int64_t, 4> shape, strides;
};

auto& offers() {
  static std::map<std::string, std::function<double(const Call&)>> all;
  return all;
}

}  // namespace

Offer::Offer(const char* name, double (*function)(const Call&)) noexcept {
  offers()[name] = function;
}

Offer::Offer(const char* name, void (*function)(const Call&)) noexcept {
  offers()[name] = [function](const Call& call) { return function(call), 0.0; };
}

/// Returns an error's message, or null.
extern "C" [[gnu::visibility("default")]] const char* foveal_call(
    const char* name, const char* target, const Array* arrays, int array_count,
    const double* numbers, int number_count, int threads, int band_rows, double* result) {
  static std::string message;
  try {
    set_simd_target(target);
    Call call{.numbers = std::span(numbers, number_count), .work = {threads, band_rows}};
    for (const Array& array : std::span(arrays, array_count)) {
      const auto dtype = static_cast<DType>(array.dtype);
      call.tensors.push_back({array.data, dtype,
                              Shape(array.shape.begin(), array.shape.begin() + array.rank),
                              Shape(array.strides.begin(), array.strides.begin() + array.rank)});
      MutableImageView& image = call.images.emplace_back();
      if (const auto format = parse_pixel_format(array.format)) {
        const ImageSpec spec{*format,
                             static_cast<int>(array.width),
                             static_cast<int>(array.height),
                             dtype,
                             static_cast<int>(array.bits),
                             static_cast<YuvMatrix>(array.matrix),
                             static_cast<YuvRange>(array.range)};
        image = MutableImageView::over(spec, array.data, SIZE_MAX, array.strides[0]);
      }
    }
    *result = offers().at(name)(call);
    return nullptr;
  } catch (const Error& error) {
    message = error.what();
    return message.c_str();
  }
}

}  // namespace foveal::shim
