#pragma once

#include <fmt/format.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "line/verdict_keys.h"
#include "tasks/decoding.h"

namespace foveal {

/// A scale on which frames can be ordered by how near they are to NG, for a ROC curve.
struct Severity {
  /// What a threshold on it is, such as "decode.score". Empty if no one setting is.
  std::string threshold_of;
  /// It needs a result that has the rows below the recipe's own threshold too.
  bool needs_all_rows = false;
  std::function<double(const Result&)> of;
};

/// The rules for one field. They hold nothing of a recipe's [verdict] table, which each call gets.
class Rules {
 public:
  Rules(const Field& field, const Decoding& decoding)
      : field_(field), labels_(decoding.labels), reporting_(decoding.reporting) {}
  Rules(const Rules&) = delete;
  Rules& operator=(const Rules&) = delete;
  virtual ~Rules() = default;

  /// The last words of its keys.
  [[nodiscard]] virtual std::vector<std::string_view> words() const = 0;
  /// Throws `bad_recipe` for one of its keys that could never fire or never be met.
  virtual void check(const Entry& entry, const VerdictOptions& stated) const = 0;
  /// Adds the rules that no key states.
  virtual void add_defaults(VerdictOptions& /*options*/) const {}

  /// Whether some frame could break the rules of this label.
  [[nodiscard]] virtual bool can_fire(const std::string& label,
                                      const VerdictOptions& options) const = 0;
  /// What to do where none can.
  [[nodiscard]] virtual std::string_view remedy() const = 0;

  /// Appends a sentence for each rule that the result breaks.
  virtual void judge(const Result& result, const VerdictOptions& options,
                     std::vector<std::string>& reasons) const = 0;

  /// It refers to this and to the options.
  [[nodiscard]] virtual Severity severity(const VerdictOptions& options) const = 0;

 protected:
  /// Throws `bad_recipe` if no such score is ever reported.
  void require_reported(const Entry& entry, double score) const {
    if (score < reporting_.threshold) {
      entry.reject(fmt::format(
          "= {} is below decode.score = {}, and no such score is reported; lower decode.score",
          entry.text, reporting_.threshold));
    }
  }

  const Field& field_;
  const std::vector<std::string> labels_;
  const Reporting reporting_;
};

/// For a count or a sum over the rows of `field`: how much of each class a good frame has.
std::unique_ptr<Rules> make_amount_rules(const Field& field, const Measure& amount,
                                         const Decoding& decoding);

/// For a classifier's ranking: which class must be the best.
std::unique_ptr<Rules> make_ranking_rules(const Field& field, const Decoding& decoding);

/// That of the class which stands for nothing, if there is one.
inline std::string background_label(const std::vector<std::string>& labels,
                                    const Reporting& reporting) {
  const std::optional<int> id = reporting.background;
  if (!id) {
    return "";
  }
  return *id < std::ssize(labels) ? labels[*id] : std::to_string(*id);
}

/// Those of the classes that can be found.
inline std::vector<std::string> reported_labels(const Decoding& decoding) {
  const std::string background = background_label(decoding.labels, decoding.reporting);
  std::vector<std::string> labels;
  for (int class_id = 0; const std::string& label : decoding.labels) {
    if (decoding.reporting.reports(class_id++) && label != background) {
      labels.push_back(label);
    }
  }
  return labels;
}

/// Such as "at most 2".
std::string in_words(const Bounds& bounds);

/// The rules in which an entry has set its value.
inline const ClassRules& rules_set_by(const Entry& entry, const VerdictOptions& stated) {
  const std::optional label = label_in(entry.key);
  return label ? stated.classes.at(*label) : stated.usual;
}

}  // namespace foveal
