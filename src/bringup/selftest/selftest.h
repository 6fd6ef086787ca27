#pragma once

// A box's own verdict: the kernels' checks and the conformance suite, on each device that it has.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bringup/doctor/doctor.h"
#include "bringup/progress.h"
#include "foveal/recipe.h"

namespace foveal::selftest {

struct Options {
  /// Its first choice is tried too. An NPU is tried only so.
  std::optional<Recipe> recipe;
  /// Leaves out the box, the kernels and the built-in models.
  bool only_recipe = false;
  /// For the recipe's model, if that finds nothing in noise.
  std::string image;
  /// For each trial.
  double timeout_seconds = 600;
  /// The `foveal` command, in which each trial runs.
  std::string command;
  /// A .json file to write, if any.
  std::string report;
};

struct Check {
  std::string title;
  /// Empty if it passed.
  std::string fault;
};

/// One process's work: a model on a backend, or the kernels on a device.
struct Trial {
  /// "kernels", or a backend. Both are those that ran, or else those that were asked for.
  std::string runner;
  std::string device;
  /// A file's name; empty for the kernels.
  std::string model;
  std::vector<Check> checks;

  [[nodiscard]] bool passes() const;
};

struct Report {
  std::optional<doctor::Report> box;
  std::vector<Trial> trials;
  /// Each accelerator that no trial reached, and why.
  std::vector<std::string> untested;

  /// "fail", or else "incomplete" if anything is untested, or else "pass".
  [[nodiscard]] std::string_view verdict() const;
};

/// For `Report::untested`.
std::vector<std::string> list_untested(const doctor::Report& box, std::span<const Trial> trials);

/// A crash or a hang in a trial is a check that fails.
Report run(const Options& options, const Progress& progress = {});

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

}  // namespace foveal::selftest
