#pragma once

#include <filesystem>
#include <vector>

#include "line/health/gauge.h"

namespace foveal::health {

/// How a camera's frames and their results are when all is well.
struct Baseline {
  /// Throws `bad_file` for one that is damaged, or a later release's.
  static Baseline read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;

  std::size_t images = 0;
  /// Only one image in a hundred was below these.
  double brightness = 0;
  double sharpness = 0;
  std::size_t ng = 0;
  /// Of the others, so that it does not matter how many bad parts were shown.
  double score_mean = 0;
  double score_deviation = 0;
};

/// Gathers the images of a baseline, in any order.
class BaselineTally {
 public:
  void add(const Look& look, const Result& result);
  /// After at least one.
  [[nodiscard]] Baseline baseline() const;

 private:
  std::vector<double> brightness_;
  std::vector<double> sharpness_;
  std::vector<double> scores_;
};

}  // namespace foveal::health
