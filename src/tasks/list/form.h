#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include "tasks/settler.h"

namespace foveal::tasks::list {

/// Where a list has one of each box's values.
struct Place {
  std::size_t output;
  /// Of the `columns` in each of that output's rows.
  std::int64_t column;
  std::int64_t columns;
};

struct ListForm {
  Place boxes;
  Place scores;
  Place classes;
  std::optional<std::size_t> masks;
};

/// Tells the outputs apart by their shapes, types and names. Throws `bad_recipe` if they are no
/// list.
ListForm find_form(Settler& settler);

}  // namespace foveal::tasks::list
