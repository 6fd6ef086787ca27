#pragma once

#include <map>
#include <string>
#include <vector>

#include "bringup/eval/box_scores.h"
#include "bringup/eval/dataset.h"
#include "foveal/result.h"

namespace foveal::eval {

/// Keeps the score as results come in, in memory that does not hold the results themselves.
class Tally {
 public:
  /// A detector has `thresholds`. The data set and the labels must outlive the tally.
  Tally(const Dataset& dataset, const std::vector<std::string>& labels,
        const std::optional<Thresholds>& thresholds)
      : dataset_(dataset), labels_(labels), thresholds_(thresholds) {}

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
  ImageCounts add_boxes(const Sample& sample, const Result& result, const Thresholds& thresholds);
  std::vector<Figure> box_figures();
  [[nodiscard]] std::string label(int class_id) const;

  const Dataset& dataset_;
  const std::vector<std::string>& labels_;
  std::optional<Thresholds> thresholds_;

  Counts total_;
  std::map<int, Counts> counts_;
  std::size_t in_top_five_ = 0;
  std::map<int, BoxScores> boxes_;
  std::vector<Mistake> mistakes_;
};

}  // namespace foveal::eval
