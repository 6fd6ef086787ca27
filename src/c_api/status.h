#pragma once

// What keeps exceptions, null pointers and short structs from crossing the C API.

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>

#include "foveal/error.h"
#include "foveal/foveal_c.h"

namespace foveal::c_api {

/// Leaves the message for foveal_last_error.
foveal_status status_of(const Error& error) noexcept;
/// The same, within a catch block.
foveal_status status_of_exception() noexcept;

template <class Work>
foveal_status guarded(const Work& work) noexcept {
  try {
    work();
    return FOVEAL_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

[[noreturn]] void refuse(const std::string& message);

template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) {
    refuse(std::string(name) + " is NULL");
  }
  return pointer;
}

/// Sets `*handle` to the object that `make` gives with `new`, or to null.
template <class Handle, class Make>
foveal_status created(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    *given(handle, "the place for the new handle") = nullptr;
    *handle = make();
  });
}

/// Throws unless a caller's struct has all that we know. One from a later header may have more.
void require_size(std::size_t stated, std::size_t known, const char* name);

/// As `given`, for a struct that we read. What we do not know of it must be unset.
template <class Struct>
const Struct& checked(const Struct* pointer, const char* name) {
  const std::size_t size = given(pointer, name)->struct_size;
  require_size(size, sizeof(Struct), name);
  const auto* bytes = reinterpret_cast<const char*>(pointer);
  if (std::any_of(bytes + sizeof(Struct), bytes + size, [](char byte) { return byte != 0; })) {
    refuse(std::string(name) + " sets a member that this release does not have");
  }
  return *pointer;
}

}  // namespace foveal::c_api
