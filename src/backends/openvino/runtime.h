#pragma once

#include <memory>
#include <optional>
#include <string>
#include "backends/openvino/api.h"

namespace foveal::openvino {

const Backend& backend();
const LibrarySpec& library_spec();

/// These load the library, and throw `runtime_missing` if there is none or it is too old.
const Api& api();
const std::string& version();
/// The process's one core, which is never freed.
const void* core();

/// Throws with OpenVINO's own words unless the status is ok.
void check(Status status, ErrorCode code = ErrorCode::runtime_failed);

using Owned = std::unique_ptr<void, void (*)(void*)>;

/// What `function` leaves in its last argument.
template <class Function, class... Arguments>
Owned create(void (*release)(void*), Function function, Arguments... arguments) {
  void* made = nullptr;
  check(function(arguments..., &made));
  return {made, release};
}

/// The same for a text.
template <class Function, class... Arguments>
std::string text_from(Function function, Arguments... arguments) {
  char* text = nullptr;
  check(function(arguments..., &text));
  return std::unique_ptr<const char, void (*)(const char*)>(text, api().ov_free).get();
}

/// Nothing for a type that Foveal cannot hold.
std::optional<DType> dtype_of(Type type);
Type type_of(DType dtype);

}  // namespace foveal::openvino
