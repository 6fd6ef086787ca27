#pragma once

// Detections as the label files that labelling tools import.

#include <filesystem>
#include <map>
#include <string>
#include <vector>
#include "foveal/result.h"

namespace foveal {

/// A text file for each image. It never replaces one that has other content.
class YoloLabels {
 public:
  /// Writes classes.txt, if there are labels.
  YoloLabels(std::filesystem::path folder, const std::vector<std::string>& labels);

  /// `stem` may have folders.
  void save(const std::string& stem, const Result& result) const;
  [[nodiscard]] bool has(const std::string& stem) const;

 private:
  std::filesystem::path folder_;
};

/// One file for all images, which is written at the end.
class CocoLabels {
 public:
  /// Throws if the file is there already, or could not be written.
  CocoLabels(std::filesystem::path file, const std::vector<std::string>& labels);

  void add(const std::string& file_name, const Result& result);
  void save() const;

 private:
  std::filesystem::path file_;
  std::map<int, std::string> categories_;
  std::size_t points_ = 0;
  /// The items of two lists, as JSON.
  std::vector<std::string> images_;
  std::vector<std::string> annotations_;
};

}  // namespace foveal
