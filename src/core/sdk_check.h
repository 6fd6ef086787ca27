#pragma once

// Compile-time comparisons of Foveal's declarations of a runtime with its maker's.

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace foveal::sdk_check {

/// Whether a value of one type can be passed for the other. A handle may stand for any pointer.
template <class Ours, class Theirs>
constexpr bool passes_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (std::is_void_v<OurTarget>) {
      return true;
    } else {
      return passes_alike<OurTarget, TheirTarget>();
    }
  } else if constexpr (std::is_void_v<Ours> || std::is_void_v<Theirs>) {
    return std::is_void_v<Ours> && std::is_void_v<Theirs>;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool calls_alike(OurResult (* /*ours*/)(Ours...), TheirResult (* /*theirs*/)(Theirs...)) {
  return passes_alike<OurResult, TheirResult>() && (passes_alike<Ours, Theirs>() && ...);
}

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool calls_alike(OurResult (* /*ours*/)(Ours..., ...),
                           TheirResult (* /*theirs*/)(Theirs..., ...)) {
  return passes_alike<OurResult, TheirResult>() && (passes_alike<Ours, Theirs>() && ...);
}

}  // namespace foveal::sdk_check

/// Compares a member of `Api` with one of the maker's functions.
#define CHECK_MEMBER(member, function) \
  static_assert(sdk_check::calls_alike(decltype(Api::member){}, decltype(&::function){}), #function)

/// The same, where they have one name.
#define CHECK_FUNCTION(name) CHECK_MEMBER(name, name)

#define CHECK_VALUE(ours, theirs) \
  static_assert(static_cast<std::int64_t>(ours) == static_cast<std::int64_t>(theirs))

#define CHECK_FIELD(Ours, field, Theirs, their_field)                     \
  static_assert(sizeof(Ours) == sizeof(Theirs) &&                         \
                offsetof(Ours, field) == offsetof(Theirs, their_field) && \
                sdk_check::passes_alike<decltype(Ours::field), decltype(Theirs::their_field)>())
