#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bringup/eval/eval.h"

namespace foveal::eval {

/// The value of a text that is nothing but digits.
std::optional<int> as_class_number(std::string_view text);

/// Class names, with what it takes to recognise one that is spelled another way.
struct ClassList {
  std::vector<std::string> names;
  /// Each name's WordNet id, or "" where the file gave none.
  std::vector<std::string> synsets;
  /// Each name whole and then its parts between commas, without case, spaces or hyphens.
  std::vector<std::vector<std::string>> spellings;

  ClassList() = default;
  /// `text` is the file that the names were read from, if any.
  ClassList(std::vector<std::string> labels, std::string_view text);
};

/// Ties the classes of a data set to those of a model. What is not certain is an error that names
/// the flag that settles it. A class that the options leave out gives nothing.
class ClassMatcher {
 public:
  /// `labels` are the model's, and `labels_file` is where they are from; either may be empty.
  /// `options` must outlive the matcher.
  ClassMatcher(const std::vector<std::string>& labels, const std::filesystem::path& labels_file,
               const Options& options);

  /// Takes the names of the data's class numbers from this file, unless the options have said how
  /// to read them.
  void offer_names(const std::filesystem::path& file);

  [[nodiscard]] bool has_names() const { return !data_.names.empty(); }

  std::optional<int> by_name(std::string_view name);
  std::optional<int> by_number(int number);
  /// Whether `by_name` finds this very text, as it does a digit among a digit reader's labels.
  [[nodiscard]] bool has_label(std::string_view name) const;
  /// The model's classes for all of the data's, if a file or the options say which.
  std::optional<std::set<int>> covered();

  /// Fills in how the classes were matched, and warns of options that had no effect.
  void describe(Report& report) const;

 private:
  void read_names(const std::filesystem::path& file);
  std::optional<int> mapped(const std::string& name);
  int named(std::string_view name, std::string_view synset);
  std::optional<int> listed(int number);
  int counted_as(int number);

  const Options& options_;
  ClassList model_;
  ClassList data_;
  std::filesystem::path data_file_;
  /// Where the data's list lies within the model's, if they agree name for name.
  std::optional<int> shift_;
  std::set<std::string> ways_;
  std::set<std::string> mapped_;
};

}  // namespace foveal::eval
