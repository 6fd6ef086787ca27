#pragma once

#include <memory>

#include "backends/backend.h"
#include "backends/tflite/c_api.h"

namespace foveal::tflite {

const Backend& backend();
const LibrarySpec& library_spec();

/// Loads the process's one copy of TensorFlow Lite on first use.
const c::Api& api();

struct Release {
  void operator()(c::Model* object) const { api().ModelDelete(object); }
  void operator()(c::Options* object) const { api().InterpreterOptionsDelete(object); }
  void operator()(c::Interpreter* object) const { api().InterpreterDelete(object); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

}  // namespace foveal::tflite
