#include "tasks/decode_context.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "io/labels.h"

namespace foveal {

std::string DecodeContext::label(int class_id) const {
  return class_id >= 0 && std::cmp_less(class_id, labels.size()) ? labels[class_id]
                                                                 : std::to_string(class_id);
}

bool DecodeContext::allows_classes(std::int64_t count) const {
  return labels.empty() || std::cmp_equal(count, labels.size());
}

void DecodeContext::require_classes(std::int64_t count) const {
  if (!allows_classes(count)) {
    fail(ErrorCode::bad_recipe,
         "the model's output has {} classes, but there are {} labels; check model.labels", count,
         labels.size());
  }
  for (const int id : options.class_numbers) {
    if (id >= count) {
      fail(ErrorCode::bad_recipe,
           "decode.classes has the number {}, but the model has {} classes, from 0", id, count);
    }
  }
}

void DecodeContext::require_label(int class_id) const {
  if (!labels.empty() && class_id >= std::ssize(labels)) {
    fail(ErrorCode::bad_recipe,
         "the model found class {}, but there are {} labels; check model.labels", class_id,
         labels.size());
  }
}

std::optional<int> named_background(const std::vector<std::string>& labels) {
  const auto found = std::ranges::find_if(labels, names_background);
  return found == labels.end() ? std::nullopt : std::optional<int>(found - labels.begin());
}

}  // namespace foveal
