#pragma once

#include <memory>
#include <type_traits>

#include "core/shared_library.h"
#include "sources/genicam/aravis_api.h"

namespace foveal::aravis {

inline LibrarySpec library_spec() {
  return {.title = "Aravis",
          .variable = "FOVEAL_ARAVIS_LIBRARY",
          .files = {"libaravis-0.8.so.0"},
          .remedy = "install the package libaravis-0.8-0, 0.8.26 or later"};
}

const Api& api();

struct Unref {
  void operator()(void* object) const { api().g_object_unref(object); }
};
using Object = std::unique_ptr<void, Unref>;

/// Frees a failure and throws it: as `bad_recipe` where the camera's description forbids what was
/// asked, and otherwise as `device_missing`.
void throw_if(Failure* failure);

/// Calls a function whose last argument takes its failure.
template <class Function, class... Args>
auto call(Function* Api::* function, Args... args) {
  Failure* failure = nullptr;
  if constexpr (std::is_void_v<std::invoke_result_t<Function, Args..., Failure**>>) {
    (api().*function)(args..., &failure);
    throw_if(failure);
  } else {
    const auto result = (api().*function)(args..., &failure);
    throw_if(failure);
    return result;
  }
}

}  // namespace foveal::aravis
