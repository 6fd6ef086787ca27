#include "io/label_table.h"

#include <charconv>

#include "core/fail.h"

namespace foveal {

void LabelTable::add(std::string_view id, std::string_view name, std::size_t line) {
  constexpr std::size_t kMaxId = 999'999;
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(id.data(), id.data() + id.size(), index);
  if (error != std::errc() || end != id.data() + id.size() || index > kMaxId) {
    reject(line, fmt::format("'{}' is no class id, which is from 0 to {}", id, kMaxId));
  }
  if (index >= names_.size()) {
    names_.resize(index + 1);
    is_given_.resize(index + 1);
  }
  if (is_given_[index]) {
    reject(line, fmt::format("class {} is both '{}' and '{}'", index, names_[index], name));
  }
  names_[index] = name;
  is_given_[index] = true;
}

void LabelTable::reject(std::size_t line, std::string_view problem) const {
  if (line == 0) {
    fail(ErrorCode::bad_file, "{}: {}", origin_, problem);
  }
  fail(ErrorCode::bad_file, "{}: line {}: {}", origin_, line, problem);
}

std::vector<std::string> LabelTable::names() const {
  if (names_.empty()) {
    reject(0, "there are no class names in it");
  }
  std::vector<std::string> names = names_;
  for (std::size_t id = 0; id < names.size(); ++id) {
    if (names[id].empty()) {
      names[id] = std::to_string(id);
    }
  }
  return names;
}

}  // namespace foveal
