#pragma once

#include <map>
#include <string>
#include <vector>

#include "bringup/eval/box_scores.h"
#include "bringup/eval/dataset.h"
#include "foveal/result.h"
#include "tasks/decoding.h"

namespace foveal::eval {

/// Keeps the score as results come in, in memory that does not hold the results themselves.
class Tally {
 public:
  /// The report has its basis, and a detector's thresholds. The other arguments must outlive it.
  Tally(const Dataset& dataset, const Decoding& decoding, const Report& report)
      : dataset_(dataset),
        labels_(decoding.labels),
        reporting_(decoding.reporting),
        basis_(report.basis),
        thresholds_(report.thresholds.value_or(Thresholds())) {}

  /// `result` is null for an image that failed.
  void add(const Sample& sample, const Result* result);

  /// The headline first. Before any image is added they have their names, and no values.
  std::vector<Figure> figures();
  /// Fills in the figures, the counts and the mistakes.
  void describe(Report& report);

 private:
  /// One image's, by class.
  using ImageCounts = std::map<int, Counts>;

  ImageCounts add_classes(const Sample& sample, const Result& result);
  ImageCounts add_objects(const Sample& sample, const Result& result, Basis basis);
  [[nodiscard]] ImageCounts pixel_counts(const Sample& sample, const Result& result) const;
  std::vector<Figure> object_figures();
  [[nodiscard]] std::vector<Figure> pixel_figures() const;
  [[nodiscard]] std::string label(int class_id) const;

  const Dataset& dataset_;
  const std::vector<std::string>& labels_;
  const Reporting& reporting_;
  Basis basis_;
  Thresholds thresholds_;

  Counts total_;
  std::map<int, Counts> counts_;
  std::size_t in_top_five_ = 0;
  /// By class: on the report's basis, and by boxes alone.
  std::map<Basis, std::map<int, BoxScores>> scores_;
  std::vector<Mistake> mistakes_;
};

}  // namespace foveal::eval
