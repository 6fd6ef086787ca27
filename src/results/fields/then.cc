// The field of the later models' results for each detection.

#include "results/fields/then.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "core/text.h"
#include "io/unicode.h"
#include "results/agreement.h"

namespace foveal {
namespace {

/// Text shows by itself.
std::string findings_of(const Result& result) {
  if (!result.classes.empty()) {
    return fmt::format("{} {:.2f}", result.classes[0].label, result.classes[0].score);
  }
  if (result.anomaly) {
    return fmt::format("{:.2f}", result.anomaly->score);
  }
  if (result.text) {
    return "";
  }
  if (has_field(result.fields, "boxes")) {
    return fmt::format("{} found", result.detections.size());
  }
  return has_field(result.fields, "codes") ? counted(result.codes.size(), "code") : "";
}

}  // namespace

std::string summary_of(const Later& later) {
  if (later.error) {
    return "error";
  }
  std::string text = findings_of(later.result);
  if (const std::optional<Verdict>& verdict = later.result.verdict) {
    text += verdict->ok ? " OK" : " NG";
  }
  return std::string(trim(text));
}

void compare_later(const Detection& a, const Detection& b, compare::AnswerCheck& check) {
  if (!std::ranges::is_permutation(a.then, b.then, {}, &Later::name, &Later::name)) {
    return check.note(1, true, fmt::format("other later models ran on {} in A than in B", a.label));
  }
  for (const Later& of_a : a.then) {
    const Later& of_b = *std::ranges::find(b.then, of_a.name, &Later::name);
    const std::string subject = fmt::format("in {} of {}", of_a.name, a.label);
    if (const std::optional<Error>& error = of_a.error ? of_a.error : of_b.error) {
      check.note(1, true,
                 fmt::format("{}, {} fails: {}", subject, of_a.error ? 'A' : 'B', error->what()));
      continue;
    }
    const compare::Agreement inner = compare::agreement(
        of_a.result, of_b.result, std::max(of_a.threshold, of_b.threshold), check.limits);
    check.figures.loss += inner.loss;
    check.figures.changes_verdict |= inner.changes_verdict;
    check.note(inner.disagreement - (inner.pass ? 0 : 1), !inner.pass,
               fmt::format("{}, {}", subject, inner.difference));
  }
}

void for_each_later(const Result& result, const std::function<void(const Later&)>& visit) {
  for (const Detection& detection : result.detections) {
    for (const Later& later : detection.then) {
      visit(later);
      for_each_later(later.result, visit);
    }
  }
}

namespace fields::then {
namespace {

class Then final : public AddedField {
 public:
  [[nodiscard]] std::string_view name() const override { return "then"; }

  void add_columns(const Result& result, std::span<const TensorInfo> /*arrays*/,
                   std::vector<Column>& columns) const override {
    Column& column = columns.emplace_back(Column{
        .name = "then", .list = "detections", .key = "then", .shape = {-1}, .is_sparse = true});
    std::ranges::transform(result.detections, std::back_inserter(column.later), &Detection::then);
  }

  void restore(const Column& column, Result& result) const override {
    result.detections.resize(column.later.size());
    for (std::size_t row = 0; row < column.later.size(); ++row) {
      result.detections[row].then = column.later[row];
    }
  }

  [[nodiscard]] std::string heading() const override { return "THEN"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    std::string text;
    for (const Later& later : result.detections[row].then) {
      std::string read = later.result.text.value_or("");
      std::ranges::replace(read, '\n', ' ');
      const std::string words = fmt::format("{} {}", read, summary_of(later));
      text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", later.name, trim(words));
    }
    return printable(text);
  }
};

}  // namespace

const Field& field() {
  static const Then instance;
  return instance;
}

}  // namespace fields::then
}  // namespace foveal
