#pragma once

// How accurate a model is on labelled images.

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bringup/progress.h"
#include "bringup/rates.h"
#include "foveal/error.h"
#include "foveal/recipe.h"

namespace foveal::eval {

/// What a result is held against.
enum class Basis { classes, boxes, masks, keypoints, corners, pixels, verdicts };

using foveal::name;
std::string_view name(Basis basis);

struct Floor {
  /// A figure's name; empty for the headline.
  std::string figure;
  double least = 0;
};

struct Options {
  /// Where the images of a COCO file are. Empty: in the usual places around it.
  std::filesystem::path images;
  /// Names the classes of data that has only numbers. Empty: its own classes.txt or data.yaml.
  std::filesystem::path classes;
  /// From a class of the data to the model's name or number for it, or to "" to leave it out.
  std::map<std::string, std::string> map;
  /// Added to the data's class numbers to give the model's.
  std::optional<int> offset;
  /// mAP counts the boxes that score above this.
  double score = 0.001;
  std::vector<Floor> floors;
  /// Of a data.yaml, or of Pascal VOC's ImageSets. Empty: "val".
  std::string split;
  /// For parts that are sorted into good and bad: the rate to find a threshold for, and the most
  /// that may escape and be rejected falsely. All are shares.
  double false_reject = 0.01;
  std::optional<double> max_escapes;
  std::optional<double> max_false_rejects;
};

/// A share from 0 to 1. It has no value where there is nothing to measure it on.
struct Figure {
  /// As JSON and floors spell it, such as "map50".
  std::string name;
  /// For people, such as "mAP at IoU 0.5".
  std::string title;
  std::optional<double> value;
};

/// A classifier's top class, a segmenter's pixels, or a detector's objects above the recipe's
/// threshold at IoU 0.5.
struct Counts {
  std::size_t labelled = 0;
  std::size_t predicted = 0;
  std::size_t correct = 0;

  [[nodiscard]] std::optional<double> precision() const { return share_of(predicted); }
  [[nodiscard]] std::optional<double> recall() const { return share_of(labelled); }
  [[nodiscard]] std::optional<double> iou() const {
    return share_of(labelled + predicted - correct);
  }

 private:
  [[nodiscard]] std::optional<double> share_of(std::size_t whole) const {
    return whole > 0 ? std::optional(static_cast<double>(correct) / whole) : std::nullopt;
  }
};

struct ClassScore {
  int class_id = 0;
  std::string label;
  Counts counts;
  /// A detector's, over IoU 0.5 to 0.95 and at 0.5.
  std::optional<double> ap;
  std::optional<double> ap50;
};

/// An image that ran, with the labels that were not found and the answers that were not right.
struct Mistake {
  std::string source;
  std::vector<std::string> missed;
  std::vector<std::string> spurious;
};

/// An image that could not be read or run. All that it holds counts as missed.
struct Failure {
  std::string source;
  Error error;
};

struct Verdict {
  Figure figure;
  double limit = 0;
  bool is_ceiling = false;

  [[nodiscard]] bool passes() const {
    return figure.value && (is_ceiling ? *figure.value <= limit : *figure.value >= limit);
  }
};

struct JudgedPart {
  std::string source;
  std::string kind;
  bool is_good = false;
  bool is_ok = false;
  /// The higher, the nearer to NG. It is infinite for a part that failed.
  double score = 0;
};

/// The parts of one folder.
struct KindScore {
  std::string name;
  bool is_good = false;
  Rate mistakes;
};

/// How a recipe's verdicts sort good parts from bad ones.
struct LineScores {
  std::vector<JudgedPart> parts;
  std::vector<KindScore> kinds;
  Rate escapes;
  Rate false_rejects;
  PartScores scores;
  std::optional<double> auroc;
  /// Over the good parts, and the bad ones that have masks.
  std::optional<double> pixel_auroc;
  std::size_t masks = 0;

  /// What a threshold on the scores is, if it is one setting, and the recipe's own if it is known.
  std::string threshold_of;
  std::optional<double> threshold;
  /// The threshold for the false-reject rate that was `asked`, and what it does to these parts.
  double asked = 0;
  std::optional<Tradeoff> advice;
};

/// Only boxes that score above these count.
struct Thresholds {
  double map = 0;
  /// The recipe's own, for precision and recall.
  double counts = 0;
};

struct Report {
  std::filesystem::path model;
  std::string backend;
  std::string device;

  std::filesystem::path data;
  /// "folders", "yolo", "coco", "voc", "labelme", "masks" or "sorted".
  std::string format;
  Basis basis = Basis::classes;
  /// How the data's classes were tied to the model's: "name", "synset", "number" or "map".
  std::vector<std::string> matched_by;
  /// The file that named the data's class numbers, if one did.
  std::filesystem::path classes_file;
  std::size_t images = 0;
  /// Images with no label file, which count as having no objects.
  std::size_t unlabelled = 0;
  /// A detector's.
  std::optional<Thresholds> thresholds;

  std::vector<Figure> figures;
  Counts total;
  /// Those that were labelled or predicted, by class.
  std::vector<ClassScore> classes;
  /// The worst first.
  std::vector<Mistake> mistakes;
  std::vector<Failure> failures;
  /// Set for a recipe with verdicts, on parts that are sorted into good and bad.
  std::optional<LineScores> line;
  /// One for each floor and ceiling.
  std::vector<Verdict> verdicts;

  /// Top-1 accuracy, the mean IoU, mAP over IoU 0.5 to 0.95, or else the AUROC.
  [[nodiscard]] const Figure& headline() const { return figures.front(); }
  /// Whether every image ran and every floor is met.
  [[nodiscard]] bool passes() const;
};

/// `data` is a folder of class folders for a classifier. Otherwise it is a folder or a
/// data.yaml whose images have label files, or a COCO JSON file. For a recipe with verdicts, it
/// may be a folder of good parts beside folders of bad ones. Faults in the labels are thrown
/// before any image runs.
Report evaluate(const Recipe& recipe, const std::filesystem::path& data,
                const Options& options = {}, const Progress& progress = {});

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

}  // namespace foveal::eval
