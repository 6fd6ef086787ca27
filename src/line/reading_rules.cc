#include "line/reading_rules.h"

#include <algorithm>
#include <cmath>
#include <regex>
#include <sstream>

#include "io/unicode.h"
#include "line/rules.h"

namespace foveal {
namespace {

std::wstring widened(std::string_view text) {
  const std::u32string characters = decode_utf8(mend_utf8(text)).value_or(U"");
  return {characters.begin(), characters.end()};
}

bool has_words(std::string_view text, std::string_view words) {
  const auto is_gap = [&](std::size_t at) {
    return at >= text.size() || text[at] == ' ' || text[at] == '\n';
  };
  for (std::size_t at = text.find(words); at != std::string_view::npos;
       at = text.find(words, at + 1)) {
    if ((at == 0 || is_gap(at - 1)) && is_gap(at + words.size())) {
      return true;
    }
  }
  return false;
}

/// For a reason, which has one line.
std::string as_read(std::string text) {
  constexpr std::size_t kLongest = 80;
  std::ranges::replace(text, '\n', ' ');
  return text.size() > kLongest ? fmt::format("'{}...'", mend_utf8(text.substr(0, kLongest)))
                                : fmt::format("'{}'", text);
}

}  // namespace

/// Its time is bounded, whatever text a camera is shown.
class ReadingRules::Pattern {
 public:
  /// With `is_for_words` it matches whole words anywhere in a text, and otherwise all of it.
  Pattern(const Entry& entry, const std::string& pattern, bool is_for_words) {
    constexpr auto kSyntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
    try {
      regex_.assign(widened(pattern), kSyntax);
      if (matches("")) {
        entry.reject(fmt::format("'{}' also matches where nothing was read", pattern));
      }
      if (is_for_words) {
        regex_.assign(L"(?:.* )?(?:" + widened(pattern) + L")(?: .*)?", kSyntax);
      }
    } catch (const std::regex_error& error) {
      entry.reject(fmt::format("'{}' is no regular expression without back-references: {}", pattern,
                               error.what()));
    }
  }

  [[nodiscard]] bool matches(std::string_view text) const {
    return std::regex_match(widened(text), regex_);
  }

 private:
  std::wregex regex_;
};

ReadingRules::ReadingRules(const Entries& entries, std::span<const FieldInfo> fields)
    : stated_(read_verdict(entries).reading) {
  for (const Entry* entry : entries_in(entries, "verdict")) {
    if (!has_key(entry->key)) {
      continue;
    }
    const bool is_for_codes = entry->key.starts_with("verdict.code");
    if (!has_field(fields, is_for_codes ? "codes" : "text")) {
      entry->reject(is_for_codes ? "is for codes, and nothing reads any; add a [codes] table"
                                 : "is for text, and no model reads any");
    }
    if (entry->key.ends_with("pattern")) {
      for (const std::string& pattern : is_for_codes ? stated_.code_pattern : stated_.pattern) {
        (is_for_codes ? code_patterns_ : text_patterns_)
            .push_back(std::make_shared<Pattern>(*entry, pattern, !is_for_codes));
      }
    }
  }
}

bool ReadingRules::has_key(std::string_view key) {
  return key == "verdict.text" || key == "verdict.pattern" || key.starts_with("verdict.code");
}

bool ReadingRules::can_fire() const {
  return asks_for_text() || !stated_.code_text.empty() || !stated_.code_pattern.empty() ||
         stated_.codes.least > 0 || std::isfinite(stated_.codes.most);
}

std::vector<std::string> ReadingRules::unread(std::string_view text,
                                              std::span<const Code> codes) const {
  std::vector<std::string> reasons;
  const auto miss_text = [&](std::string_view expected, const std::string& what) {
    reasons.push_back(fmt::format("text: read {}, expected {}'{}'",
                                  text.empty() ? "none" : as_read(std::string(text)), expected,
                                  what));
  };
  const auto miss_code = [&](std::string_view expected, const std::string& what) {
    reasons.push_back(fmt::format(
        "codes: read {}{}, expected {}'{}'", codes.empty() ? "none" : as_read(codes[0].text),
        codes.size() > 1 ? fmt::format(" and {} more", codes.size() - 1) : "", expected, what));
  };
  for (const std::string& words : stated_.text) {
    if (!has_words(text, words)) {
      miss_text("", words);
    }
  }
  for (std::size_t i = 0; i < text_patterns_.size(); ++i) {
    bool is_found = false;
    std::istringstream rows{std::string(text)};
    for (std::string row; !is_found && std::getline(rows, row);) {
      is_found = text_patterns_[i]->matches(row);
    }
    if (!is_found) {
      miss_text("the pattern ", stated_.pattern[i]);
    }
  }
  if (std::ssize(codes) < stated_.codes.least) {
    reasons.push_back(
        fmt::format("codes: {} read, expected {}", codes.size(), in_words(stated_.codes)));
  }
  for (const std::string& wanted : stated_.code_text) {
    if (std::ranges::count(codes, wanted, &Code::text) == 0) {
      miss_code("", wanted);
    }
  }
  for (std::size_t i = 0; i < code_patterns_.size(); ++i) {
    if (std::ranges::none_of(
            codes, [&](const Code& code) { return code_patterns_[i]->matches(code.text); })) {
      miss_code("the pattern ", stated_.code_pattern[i]);
    }
  }
  return reasons;
}

void ReadingRules::limit(std::span<const Code> codes, std::vector<std::string>& reasons) const {
  if (std::ssize(codes) > stated_.codes.most) {
    reasons.push_back(
        fmt::format("codes: {} read, expected {}", codes.size(), in_words(stated_.codes)));
  }
}

}  // namespace foveal
