#pragma once

// Whether a model is fit to ship on this box: the other tools in turn, and one verdict.

#include <optional>
#include <string>
#include <vector>

#include "bringup/compare/compare.h"
#include "bringup/doctor/doctor.h"
#include "bringup/eval/eval.h"
#include "bringup/inspect/inspect.h"
#include "bringup/profile/profile.h"
#include "line/health/baseline.h"

namespace foveal::check {

struct Options {
  /// What the report calls the recipe. Empty: its model's file name.
  std::string title;
  /// Images and folders, or headerless files of the format `timing.raw`.
  std::vector<std::string> inputs;
  /// Unset: the same model on the CPU, unoptimised, or else one of the recipe's fallbacks.
  std::optional<Recipe> reference;
  compare::Options limits;
  /// Its own inputs are not used.
  profile::Options timing;
  /// Labelled images as eval takes them, and the least for its headline figure.
  std::string data;
  std::optional<double> min_accuracy;
  /// A .html file to write, if any.
  std::string report;
  doctor::Options box;
  /// As for eval.
  std::optional<double> max_escapes;
  std::optional<double> max_false_rejects;
  /// A .json file to write if the check passes: how these images look and score, for a station's
  /// alarms.
  std::string baseline;
};

struct Step {
  /// Only `fail` fails the check.
  enum class Status { pass, warn, fail, skipped };

  /// "box", "model", "placement", "images", "answers", "accuracy" or "speed".
  std::string_view name;
  Status status = Status::skipped;
  std::string summary;
  /// Causes, and what to try.
  std::vector<std::string> details;
};

std::string_view name(Step::Status status);

/// The first image as the model gets it.
struct Seen {
  std::string source;
  ReadOptions reading;
  PreprocessOptions preprocess;
  Image pixels;
  Geometry geometry;
  /// Of the tensor, with the lowest and the highest of its values.
  DType dtype = DType::f32;
  Shape shape;
  float low = 0;
  float high = 0;
};

struct Report {
  std::string title;
  /// Such as "2026-03-01 14:05 UTC".
  std::string time;
  Recipe recipe;
  std::vector<Step> steps;
  std::vector<std::string> warnings;
  /// What kept the model from running at all. The steps after it are skipped.
  std::optional<Error> error;

  /// Each is set if its step ran.
  doctor::Report box;
  std::optional<inspect::Report> model;
  std::optional<Seen> seen;
  std::optional<compare::Report> answers;
  std::optional<eval::Report> accuracy;
  std::optional<profile::Report> speed;
  /// Set where it was asked for.
  std::optional<health::Baseline> baseline;
  /// The files that were written.
  std::string page;
  std::string baseline_file;

  /// The summaries of the steps that failed.
  [[nodiscard]] std::vector<std::string> reasons() const;
  [[nodiscard]] bool passes() const { return reasons().empty(); }
};

/// A recipe file as it is. A bare model is run plainly on the CPU, with the other keys of `tested`
/// but those that its model fixes.
Recipe load_reference(const std::filesystem::path& path, const Recipe& tested);

/// Throws only for wrong options or a wrong recipe. All else is a step that fails.
Report check(const Recipe& recipe, const Options& options, const Progress& progress = {});

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

/// One page that needs no other file and runs no script. It reads some images again.
std::string to_html(const Report& report);

}  // namespace foveal::check
