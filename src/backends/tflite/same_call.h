#pragma once

#include <type_traits>

namespace foveal::tflite {

/// Whether two pointers to functions take and return the same in the same registers.
template <class A, class B>
inline constexpr bool kSameCall = false;

template <class A, class B>
consteval bool passed_alike() {
  if constexpr (std::is_same_v<A, B> || std::is_void_v<A> || std::is_void_v<B>) {
    return std::is_same_v<A, B>;
  } else if constexpr (std::is_function_v<std::remove_pointer_t<B>>) {
    return kSameCall<A, B>;
  } else {
    return sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B> &&
           std::is_floating_point_v<A> == std::is_floating_point_v<B> &&
           std::is_class_v<A> == std::is_class_v<B>;
  }
}

template <class R, class... A, class S, class... B>
  requires(sizeof...(A) == sizeof...(B))
inline constexpr bool kSameCall<R (*)(A...), S (*)(B...)> =
    passed_alike<R, S>() && (passed_alike<A, B>() && ...);

}  // namespace foveal::tflite
