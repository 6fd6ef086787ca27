#pragma once

// The formats that have a label file for each image.

#include <filesystem>
#include "bringup/eval/dataset.h"

namespace foveal::eval {

/// Each takes the sample whose path is set, and throws at its file's first fault.
struct LabelFile {
  const std::filesystem::path& path;
  const Needs& needs;
  ClassMatcher& classes;
  Sample& sample;
};

void read_yolo_file(const LabelFile& file);
void read_voc_file(const LabelFile& file);
void read_labelme_file(const LabelFile& file);
/// Each value becomes an object of that number, until `settle_mask_values`.
void read_mask_image(const LabelFile& file);

/// Where LabelImg, Label Studio, Darknet, Roboflow and Ultralytics leave the names.
void offer_class_names(const std::filesystem::path& folder, const std::filesystem::path& label_file,
                       ClassMatcher& classes);

/// Only all of the masks tell whether 255 is a class.
void settle_mask_values(Dataset& dataset, const Needs& needs, ClassMatcher& classes);

/// Throws unless it is a number of pixels that an image could have.
double checked_coordinate(double value);

}  // namespace foveal::eval
