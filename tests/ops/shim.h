#pragma once

// Lets the Python tests call the operators through ctypes. See tests/support/shim.py.

#include <span>
#include <vector>

#include "foveal/ops.h"

namespace foveal::shim {

/// One call's arguments.
struct Call {
  [[nodiscard]] const MutableImageView& image(int i) const { return images[i]; }
  [[nodiscard]] const TensorView& tensor(int i) const { return tensors[i]; }
  [[nodiscard]] double number(int i) const { return numbers[i]; }

  /// A number as an integer or an enumerator.
  template <class T = int>
  [[nodiscard]] T as(int i) const {
    return static_cast<T>(static_cast<int>(numbers[i]));
  }

  /// A dense array's elements, taken as T.
  template <class T>
  [[nodiscard]] std::span<T> span(int i) const {
    const TensorView& array = tensor(i);
    return {static_cast<T*>(array.data), array.element_count() * size_of(array.dtype) / sizeof(T)};
  }

  /// Each array is in both lists; one that is no image is empty in the first.
  std::vector<MutableImageView> images;
  std::vector<TensorView> tensors;
  std::span<const double> numbers;
  ops::Work work;
};

/// Define one at namespace scope to offer a function under a name. What it returns reaches Python.
struct Offer {
  Offer(const char* name, double (*function)(const Call&)) noexcept;
  Offer(const char* name, void (*function)(const Call&)) noexcept;
};

}  // namespace foveal::shim
