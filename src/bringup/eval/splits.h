#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "bringup/eval/dataset.h"

namespace foveal::eval {

/// The images to measure on.
struct Split {
  std::vector<std::string> images;
  /// Whether a list has chosen them from among others.
  bool is_listed = false;
  /// The name of the folder beside `images` that has the masks.
  std::string masks_folder = "masks";
};

bool is_data_yaml(const std::filesystem::path& data);

/// Those of a data.yaml's split, of Pascal VOC's ImageSets, or else all in the folder.
Split find_split(const std::filesystem::path& data, const Needs& needs);

}  // namespace foveal::eval
