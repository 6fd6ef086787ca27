#pragma once

// What the C API's opaque types hold.

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "c_api/status.h"
#include "foveal/foveal.h"

// NOLINTBEGIN(readability-identifier-naming): they are C's.

struct foveal_recipe {
  foveal::Recipe recipe;
};

struct foveal_result {
  /// A column with what a foveal_column points to.
  struct Array {
    foveal::Column column;
    foveal::Shape shape;
    std::vector<const char*> texts;
  };

  explicit foveal_result(foveal::Answer given) : answer(std::move(given)) {}
  /// For the end of a source, if it had a frame.
  explicit foveal_result(const std::vector<foveal::SourceEnd>& endings)
      : json(to_json(endings.empty() ? foveal::SourceEnd() : endings.front())) {}

  const foveal::Answer answer;

  /// These two are made when they are first asked for.
  mutable std::mutex mutex;
  mutable std::optional<std::vector<Array>> arrays;
  mutable std::string json;
};

// NOLINTEND(readability-identifier-naming)

namespace foveal::c_api {

/// Checks what the C++ API cannot.
ImageView view_of(const foveal_frame* frame);

}  // namespace foveal::c_api
