#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// Collects class names by id, in any order. Its errors are `bad_file` and name `origin`.
class LabelTable {
 public:
  explicit LabelTable(std::string_view origin) : origin_(origin) {}

  /// `id` is decimal digits. `line` counts from 1, and is 0 where it is not known.
  void add(std::string_view id, std::string_view name, std::size_t line = 0);

  [[noreturn]] void reject(std::size_t line, std::string_view problem) const;

  /// A class that has no name is called by its number.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::string_view origin_;
  std::vector<std::string> names_;
  std::vector<bool> is_given_;
};

/// The keys under which a JSON or YAML document may have its names. The last that it has counts.
inline constexpr std::array<std::string_view, 4> kLabelKeys{"names", "labels", "classes",
                                                            "id2label"};

/// Adds the names in JSON, or in the text of a Python dict or list.
void add_json_labels(std::string_view text, LabelTable& table);
void add_yaml_labels(const std::string& text, LabelTable& table);

}  // namespace foveal
