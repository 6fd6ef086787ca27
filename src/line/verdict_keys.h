#pragma once

// The keys of [verdict].

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recipe/table.h"

namespace foveal {

/// Both are allowed. `most` may be infinite.
struct Bounds {
  double least = 0;
  double most = 0;
};

/// What is asked of a class, by the keys' last words. A key such as `min_score` has only a `least`.
struct ClassRules : std::map<std::string, Bounds, std::less<>> {
  [[nodiscard]] std::optional<Bounds> get(std::string_view rule) const {
    const auto found = find(rule);
    return found == end() ? std::nullopt : std::optional(found->second);
  }
};

/// What must be read. Each item of a list must be there.
struct ReadingOptions {
  std::vector<std::string> text;
  std::vector<std::string> pattern;
  Bounds codes{0, INFINITY};
  std::vector<std::string> code_text;
  std::vector<std::string> code_pattern;
};

/// The recipe's [verdict] table.
struct VerdictOptions {
  /// Whether the recipe asks for verdicts.
  bool enabled = false;
  bool allow_blank = false;
  std::vector<std::string> accept;
  ClassRules usual;
  /// By label.
  std::map<std::string, ClassRules> classes;
  ReadingOptions reading;

  [[nodiscard]] const ClassRules& rules_for(const std::string& label) const {
    const auto found = classes.find(label);
    return found == classes.end() ? usual : found->second;
  }
};

/// It has a key for each measure of each field.
const Table<VerdictOptions>& verdict_table();

/// Whether there are any, stated, by default or of a later model, even if they are turned off.
bool has_verdict_rules(const Entries& entries);
VerdictOptions read_verdict(const Entries& entries);

/// "M3.5" for "verdict.classes.M3.5.count"; nothing for a key that is no class's.
std::optional<std::string> label_in(std::string_view key);

}  // namespace foveal
