#pragma once

// The kinds of value that a key can take. Each reads an Entry, and says what it expects for help
// and for errors.

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text.h"
#include "recipe/entry.h"

namespace foveal::values {

struct Flag {
  static std::string expects() { return "true or false"; }
  static std::optional<bool> read(const Entry& entry);
};

struct Text {
  static std::string expects() { return "text"; }
  static std::optional<std::string> read(const Entry& entry);
};

struct Path {
  static std::string expects() { return "a path"; }
  static std::optional<std::filesystem::path> read(const Entry& entry);
};

/// One text stands for a list of one.
struct Texts {
  static std::string expects() { return "a list of names"; }
  static std::optional<std::vector<std::string>> read(const Entry& entry);
};

/// Like Texts, for what must stay as it was written. A number such as 1.50 would not.
struct QuotedTexts {
  static std::string expects() { return "text in quotes, or a list of such"; }
  static std::optional<std::vector<std::string>> read(const Entry& entry);
};

struct Number {
  double low;
  double high;
  bool whole = false;

  [[nodiscard]] std::string expects() const;
  [[nodiscard]] std::optional<double> read(const Entry& entry) const;
};

inline constexpr Number kAny{-INFINITY, INFINITY};
inline constexpr Number kPositive{FLT_MIN, INFINITY};
inline constexpr Number kFraction{0, 1};
/// Up to a day.
inline constexpr Number kMilliseconds{0, 86'400'000};

constexpr Number whole(double low, double high) { return {low, high, true}; }

/// One number stands for a list of one.
struct Numbers {
  Number each;

  [[nodiscard]] std::string expects() const { return "a list, each " + each.expects(); }
  [[nodiscard]] std::optional<std::vector<double>> read(const Entry& entry) const;
};

struct PerChannel {
  Number each;

  [[nodiscard]] std::string expects() const { return each.expects() + ", or a list of three"; }
  [[nodiscard]] std::optional<std::array<double, 3>> read(const Entry& entry) const;
};

/// [width, height], "WIDTHxHEIGHT", or one number for both.
struct Dimensions {
  static std::string expects() { return "[width, height]"; }
  static std::optional<Size> read(const Entry& entry);
};

/// [x, y, width, height]
struct Region {
  static std::string expects() { return "[x, y, width, height]"; }
  static std::optional<Rect> read(const Entry& entry);
};

/// A word in any case, with "_" for "-".
std::string read_word(const Entry& entry);

template <class T>
struct Choice {
  Choice(std::initializer_list<std::pair<std::string_view, T>> pairs) {
    for (const auto& [word, value] : pairs) {
      words.push_back(word);
      meanings.push_back(value);
    }
  }

  [[nodiscard]] std::string expects() const { return alternatives(words); }

  [[nodiscard]] std::optional<T> read(const Entry& entry) const { return find(read_word(entry)); }

  [[nodiscard]] std::optional<T> find(std::string_view word) const {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] == word) {
        return meanings[i];
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string_view word_for(T meaning) const {
    return words[std::ranges::find(meanings, meaning) - meanings.begin()];
  }

  std::vector<std::string_view> words;
  std::vector<T> meanings;
};

/// The value, or else `bad_recipe`.
template <class Kind>
auto read_or_reject(const Kind& kind, const Entry& entry) {
  const auto value = kind.read(entry);
  if (!value) {
    entry.reject("must be " + kind.expects() + ", not " + entry.text);
  }
  return *value;
}

}  // namespace foveal::values
