#pragma once

// Markup in which text cannot become anything but text.

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "foveal/image.h"

namespace foveal::markup {

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

/// Safe in an element and in a quoted attribute, as UTF-8.
std::string escaped(std::string_view text);

template <class T>
auto as_markup(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return std::string_view(value.markup);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return escaped(value);
  }
}

/// As fmt::format, where each argument but a number or Html is escaped.
template <class... Args>
Html html(fmt::format_string<decltype(as_markup(std::declval<Args>()))...> pattern,
          const Args&... args) {
  return {fmt::format(pattern, as_markup(args)...)};
}

/// A copy that fits `most` pixels each way.
Image shrunk(const ImageView& image, int most);

/// An img element that holds a u8 rgb, bgr or gray image, shrunk to fit `most` pixels each way.
Html picture(const ImageView& image, int most, std::string_view description);

}  // namespace foveal::markup
