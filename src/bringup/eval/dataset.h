#pragma once

// Labelled images, with their classes as the model numbers them.

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bringup/eval/classes.h"
#include "foveal/image.h"

namespace foveal::eval {

/// In doubles, so that an overlap at a threshold falls on the side where pycocotools has it.
struct Bounds {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

struct Object {
  int class_id = 0;
  Bounds bounds;
  /// In pixels. It decides whether the object is small, medium or large, and NaN is none of them.
  double area = 0;
  /// A region of many objects, in which a detection is neither right nor wrong.
  bool is_crowd = false;
};

struct Sample {
  std::string path;
  /// For a classifier, one object with no bounds.
  std::vector<Object> objects;
  /// The size that the labels were drawn for, if they say.
  Size size;
};

struct Dataset {
  std::string format;
  std::vector<Sample> samples;
  /// The bounds are fractions of each image's size, and the areas are yet to be worked out.
  bool in_fractions = false;
  /// If the data lists its classes. It says nothing of the others, so their boxes are not judged.
  std::optional<std::set<int>> covered;
  std::size_t unlabelled = 0;
};

Dataset read_class_folders(const std::filesystem::path& folder, ClassMatcher& classes);

/// Nothing if no image in the folder has a label file.
std::optional<Dataset> read_yolo_labels(const std::filesystem::path& folder, ClassMatcher& classes);

/// `images` may be empty.
Dataset read_coco_labels(const std::filesystem::path& file, const std::filesystem::path& images,
                         ClassMatcher& classes);

}  // namespace foveal::eval
