#pragma once

// From pairs of tensors to stages, and from those to a verdict.

#include "bringup/compare/causes.h"

namespace foveal::compare {

/// The defaults of a precision, with what `options` set. Throws for one that is out of range.
Limits limits_for(const Options& options, const std::string& precision);

/// Gathers one stage over several images.
class Gauge {
 public:
  Gauge(Stage stage, const Limits& limits) : stage_(std::move(stage)), limits_(&limits) {}

  void add(const Aligned& pair, std::size_t image);

  [[nodiscard]] const Tally& tally() const { return tally_; }
  /// Appends the stage, those of its parts, and all that may have caused their differences.
  /// Nothing if no pair was added.
  void report_to(Report& report) const;

 private:
  void add_parts(const Aligned& pair, std::size_t image);

  Stage stage_;
  const Limits* limits_;
  Tally tally_;
  bool is_empty_ = true;
  std::vector<Cause> causes_;
  /// A detector's output is also judged in two parts.
  std::optional<ScoreColumns> columns_;
  Tally boxes_;
  Tally scores_;
  std::optional<Cause> coarse_;
};

/// Sets `pass`, `reasons` and `first` from the stages and the images, and keeps only the causes
/// that explain a failure. Reasons that it has already count too.
void conclude(Report& report);

}  // namespace foveal::compare
