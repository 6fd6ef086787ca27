#pragma once

// The fastest setting that keeps a recipe's answers.

#include <optional>
#include <string>
#include <vector>

#include "bringup/compare/compare.h"
#include "bringup/profile/workload.h"
#include "bringup/tune/keys.h"

namespace foveal::tune {

enum class Goal { latency, throughput };

/// Throws `bad_argument` for any other word.
Goal goal_named(std::string_view word);
std::string_view name(Goal goal);

struct Options {
  /// As profile takes them.
  std::vector<std::string> inputs;
  std::string raw;
  Goal goal = Goal::throughput;
  /// No trial starts that would leave too little of this for the last measurement.
  double seconds = 60;
  /// Those that are unset are as for an unknown precision, since a candidate may change pixels.
  compare::Options limits;
  /// A .toml file for the tuned recipe, if any.
  std::string output;
  /// The Python that has Foveal's package, to make an int8 copy with. Empty: none is tried. Neither
  /// is one without an `output` to lie beside.
  std::string python;
};

struct Trial {
  enum class Verdict { faster, no_faster, rejected, unavailable, no_time };

  /// On top of those that were faster before.
  Keys keys;
  Verdict verdict = Verdict::no_time;
  /// Beside the best before it.
  std::optional<double> speedup;
  /// Against the answers of the recipe as it was given, if it ran.
  std::optional<double> loss;
  /// Why it was rejected or is unavailable.
  std::string reason;
};

/// As JSON spells it, such as "no-faster".
std::string_view name(Trial::Verdict verdict);

struct Speed {
  int streams = 0;
  double frames_a_second = 0;
  profile::Distribution latency;
};

struct Report {
  Goal goal = Goal::throughput;
  /// How many images' answers each candidate had to keep.
  std::size_t images = 0;
  std::vector<Trial> trials;
  /// Measured again after the search, in turns.
  Speed given;
  Speed tuned;
  double speedup = 1;
  /// What was changed. Empty if nothing was faster, or was so again.
  Keys keys;
  Recipe recipe;
  std::string output;
  /// The extras of the Python package that would give this model more to try.
  std::vector<std::string> extras;
};

/// Tunes the recipe's first choice, never a fallback, on the device that it names, if any.
Report tune(const Recipe& recipe, const Options& options, const Progress& progress = {});

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

}  // namespace foveal::tune
