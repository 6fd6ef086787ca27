#pragma once

// Whether two results of one image give the same answer.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/difference.h"

namespace foveal::compare {

struct AnswerLimits {
  /// How much the two boxes of one object must overlap, and how similar its attributes must be.
  double min_iou = 0.7;
  /// How far the two scores of one object, or of the top class, may lie apart.
  double max_score = 0.15;
  /// An object that scores within this of the decoder's threshold is set aside, and classes within
  /// this of the best one count as tied with it.
  double margin = 0.1;
  /// For each class that covers a thousandth of the mask or more.
  double min_mask_iou = 0.9;
  /// For the outputs of the `raw` decoder.
  TensorLimits tensors;
};

/// How much answers have changed on average, where one that is wholly different counts as 1.
struct Loss {
  double changed = 0;
  int answers = 0;

  Loss& operator+=(const Loss& other) {
    changed += other.changed;
    answers += other.answers;
    return *this;
  }
  [[nodiscard]] double mean() const { return changed / std::max(answers, 1); }
};

struct Agreement {
  bool pass = true;
  /// What differs, such as "B misses cat 0.79". Empty if it passes.
  std::string difference;
  /// One is OK and the other NG, which fails however near their scores are.
  bool changes_verdict = false;
  /// A side gave an error in place of an answer.
  bool lacks_answer = false;
  /// To rank images by: 0 for the very same answer, below 1 for a pass, 1 to 2 for a failure, and 2
  /// for either of the two above.
  double disagreement = 0;
  Loss loss;

  /// Objects that both found, only A, only B, and that lie too near the threshold to count.
  int matched = 0;
  int missing = 0;
  int extra = 0;
  int set_aside = 0;
  /// The worst of each, where the results have such a thing.
  std::optional<double> box_iou;
  std::optional<double> score_error;
  std::optional<double> mask_iou;
  std::optional<bool> same_top_class;
  /// That of each attribute of the matched objects, by its name.
  std::map<std::string, double> similarities;
  /// The largest relative error among raw outputs.
  std::optional<double> output_error;

  /// False where both found nothing that counts.
  [[nodiscard]] bool tells_something() const {
    return !pass || score_error || mask_iou || same_top_class.has_value() || output_error;
  }
};

/// Where the fields of two results note how they differ.
class AnswerCheck {
 public:
  AnswerCheck(double threshold, const AnswerLimits& its_limits)
      : limits(its_limits), threshold_(threshold) {}

  /// `size` is from 0 to 1. `text` is kept for a fault.
  void note(double size, bool is_fault, std::string text);
  /// Counts one answer towards the loss, whether or not it is set aside.
  void weigh(double change);
  void note_scores(const std::string& label, double a, double b);
  void note_tensors(const std::string& subject, const Aligned& pair);
  /// For a class or an object that only one side has.
  void note_unmatched(const std::string& label, double score, bool is_in_a);
  /// Whether a score is too near the threshold to count. If so, it is counted as set aside.
  bool sets_aside(double score);

  Agreement finish();

  const AnswerLimits& limits;
  Agreement figures;

 private:
  double threshold_;
  std::vector<std::string> faults_;
};

/// A is the reference. `threshold` is the higher of the two decoders'.
Agreement agreement(const Result& a, const Result& b, double threshold,
                    const AnswerLimits& limits = {});

}  // namespace foveal::compare
