#pragma once

// Labelled images, with their classes as the model numbers them.

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bringup/eval/classes.h"
#include "foveal/image.h"
#include "ops/regions/polygon.h"
#include "ops/regions/region.h"
#include "results/fields/keypoints.h"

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
  /// One object that need not be found, as Pascal VOC's difficult ones.
  bool is_optional = false;

  /// Its outline, in parts, or else its pixels, if the labels have either.
  std::vector<ops::Polygon> polygons;
  std::optional<ops::Region> pixels;
  /// A score of 0 means that the point is not labelled.
  std::vector<Keypoint> keypoints;

  [[nodiscard]] bool has_outline() const { return pixels || !polygons.empty(); }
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
  /// All coordinates are fractions of each image's size, and the areas are yet to be worked out.
  bool in_fractions = false;
  /// If the data lists its classes. It says nothing of the others, so their boxes are not judged.
  std::optional<std::set<int>> covered;
  std::size_t unlabelled = 0;
};

/// What the labels are read for.
struct Needs {
  Basis basis;
  /// The key points of each object.
  std::size_t points = 0;
  /// The model's classes, or 0 if it has no labels.
  std::size_t classes = 0;
  const Options& options;
};

/// The box around an outline.
Bounds bounds_around(const std::vector<ops::Polygon>& polygons);

Dataset read_class_folders(const std::filesystem::path& folder, ClassMatcher& classes);

/// Reads a folder or a data.yaml whose images each have a label file. Nothing if none has one.
std::optional<Dataset> read_labelled_images(const std::filesystem::path& data, const Needs& needs,
                                            ClassMatcher& classes);

/// `images` may be empty.
Dataset read_coco_labels(const std::filesystem::path& file, const std::filesystem::path& images,
                         const Needs& needs, ClassMatcher& classes);

}  // namespace foveal::eval
