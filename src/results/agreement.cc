#include "results/agreement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "results/field.h"

namespace foveal::compare {

void AnswerCheck::note(double size, bool is_fault, std::string text) {
  figures.disagreement = std::max(figures.disagreement, size);
  if (is_fault) {
    faults_.push_back(std::move(text));
  }
}

void AnswerCheck::weigh(double change) {
  figures.loss += {std::isnan(change) ? 1 : std::clamp(change, 0.0, 1.0), 1};
}

void AnswerCheck::note_scores(const std::string& label, double a, double b) {
  const double error = std::abs(a - b);
  figures.score_error = std::max(figures.score_error.value_or(0), error);
  note(error, error > limits.max_score,
       fmt::format("{} scores {:.2f} in A and {:.2f} in B", label, a, b));
}

void AnswerCheck::note_unmatched(const std::string& label, double score, bool is_in_a) {
  // On the other side, its score has fallen at least to the threshold.
  weigh(score - threshold_);
  if (!sets_aside(score)) {
    ++(is_in_a ? figures.missing : figures.extra);
    note(score, true, fmt::format("B {} {} {:.2f}", is_in_a ? "misses" : "adds", label, score));
  }
}

void AnswerCheck::note_tensors(const std::string& subject, const Aligned& pair) {
  Tally tally;
  tally.add(pair);
  const Difference difference = tally.difference();
  figures.output_error = std::max(figures.output_error.value_or(0), difference.relative);
  const std::string breach = difference.breach(limits.tensors);
  const double change = difference.nan + difference.infinite > 0 ? 1 : difference.relative;
  weigh(change);
  note(change, !breach.empty(), fmt::format("in {}, {}", subject, breach));
}

bool AnswerCheck::sets_aside(double score) {
  const bool is_doubtful = score <= threshold_ + limits.margin;
  figures.set_aside += is_doubtful ? 1 : 0;
  return is_doubtful;
}

Agreement AnswerCheck::finish() {
  constexpr std::size_t kMostNamed = 3;
  if (const std::size_t count = faults_.size(); count > kMostNamed + 1) {
    faults_.resize(kMostNamed);
    faults_.push_back(fmt::format("and {} more", count - kMostNamed));
  }
  figures.pass = faults_.empty();
  figures.difference = fmt::format("{}", fmt::join(faults_, "; "));
  figures.disagreement =
      figures.changes_verdict ? 2 : std::min(figures.disagreement, 0.999) + (figures.pass ? 0 : 1);
  return figures;
}

Agreement agreement(const Result& a, const Result& b, double threshold,
                    const AnswerLimits& limits) {
  AnswerCheck check(threshold, limits);
  if (a.verdict && b.verdict && a.verdict->ok != b.verdict->ok) {
    check.figures.changes_verdict = true;
    check.note(1, true, a.verdict->ok ? "A is OK and B is NG" : "A is NG and B is OK");
  }
  if (a.size == b.size) {
    for (const Field* field : all_fields()) {
      field->compare(a, b, check);
    }
  } else {
    check.note(1, true,
               fmt::format("the image is {}x{} in A and {}x{} in B", a.size.width, a.size.height,
                           b.size.width, b.size.height));
  }
  return check.finish();
}

}  // namespace foveal::compare
