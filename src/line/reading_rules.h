#pragma once

// The rules for text and codes.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/result.h"
#include "line/verdict_keys.h"

namespace foveal {

class ReadingRules {
 public:
  /// Throws `bad_recipe` for a rule about what none of the `fields` holds, or one that cannot fail.
  ReadingRules(const Entries& entries, std::span<const FieldInfo> fields);

  static bool has_key(std::string_view key);

  [[nodiscard]] bool asks_for_text() const {
    return !stated_.text.empty() || !stated_.pattern.empty();
  }
  [[nodiscard]] bool can_fire() const;

  /// A sentence for each thing that should have been read.
  [[nodiscard]] std::vector<std::string> unread(std::string_view text,
                                                std::span<const Code> codes) const;
  /// Appends one if there are too many.
  void limit(std::span<const Code> codes, std::vector<std::string>& reasons) const;

 private:
  class Pattern;

  ReadingOptions stated_;
  std::vector<std::shared_ptr<const Pattern>> text_patterns_;
  std::vector<std::shared_ptr<const Pattern>> code_patterns_;
};

}  // namespace foveal
