#pragma once

// The small arguments that operators share.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "core/fail.h"
#include "foveal/ops.h"
#include "images.h"
#include "recipe/values.h"

namespace foveal::python {

using Word = std::string_view;
/// (width, height), or one number for both.
using Sides = std::variant<int, std::pair<int, int>>;
/// One value, or one for each channel.
using Fill = std::variant<float, std::vector<float>>;

template <class T>
T choose(const char* name, Word word, const values::Choice<T>& choice) {
  const std::optional<T> meaning = choice.find(word);
  if (!meaning) {
    fail(ErrorCode::bad_argument, "{} must be {}, not '{}'", name, choice.expects(), word);
  }
  return *meaning;
}

inline Size to_size(const Sides& sides) {
  const auto* pair = std::get_if<std::pair<int, int>>(&sides);
  const Size size = pair != nullptr ? Size{pair->first, pair->second}
                                    : Size{std::get<int>(sides), std::get<int>(sides)};
  require(size.width > 0 && size.height > 0, "size must be at least (1, 1), not ({}, {})",
          size.width, size.height);
  return size;
}

inline ops::Border to_border(Word mode, const Fill& value) {
  using enum ops::BorderMode;
  ops::Border border{choose<ops::BorderMode>(
      "border", mode,
      {{"constant", constant}, {"replicate", replicate}, {"reflect101", reflect101}})};
  if (const auto* each = std::get_if<std::vector<float>>(&value)) {
    require(each->size() <= 4, "value must have up to 4 numbers, not {}", each->size());
    std::ranges::copy(*each, border.value.begin());
  } else {
    border.value.fill(std::get<float>(value));
  }
  return border;
}

inline ops::Interpolation to_interpolation(Word word) {
  using enum ops::Interpolation;
  return choose<ops::Interpolation>("interpolation", word,
                                    {{"nearest", nearest}, {"linear", linear}});
}

using DeviceName = std::optional<Word>;

/// What a call says about how to run an operator.
struct Effort {
  int threads;
  DeviceName device;

  /// With no device named, the work is done where its input or its output is.
  [[nodiscard]] ops::Work work(std::optional<int> in_gpu, std::optional<int> out_gpu) const {
    const std::optional gpu = in_gpu ? in_gpu : out_gpu;
    if (gpu && device.value_or("cuda") == "cuda") {
      return {.threads = threads, .device = {Device::Kind::cuda, *gpu}};
    }
    return {.threads = threads, .device = device ? Device::parse(*device) : Device()};
  }
};

/// Defines a function whose last parameters are `out`, `threads` and `device`.
template <class Function, class... Parameters>
void define(nb::module_& module, const char* name, const char* doc, Function function,
            const Parameters&... parameters) {
  module.def(name, function, parameters..., nb::arg("out") = nb::none(), nb::arg("threads") = 1,
             nb::arg("device") = nb::none(), doc);
}

}  // namespace foveal::python
