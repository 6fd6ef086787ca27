#pragma once

// Each command is a struct that main.cc fills from the command line, and a function that returns
// the exit status.

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "bringup/doctor/doctor.h"
#include "foveal/recipe.h"

namespace foveal::cli {

/// The flags that every command with a recipe takes.
struct RecipeFlags {
  /// A recipe or a model; may be empty.
  std::string path;
  /// Keys that have a flag of their own, such as `--preset`.
  std::vector<std::pair<std::string, std::string>> shortcuts;
  /// KEY=VALUE
  std::vector<std::string> overrides;

  [[nodiscard]] Recipe load() const;
};

struct RunCommand {
  RecipeFlags recipe;
  std::vector<std::string> inputs;
  std::string raw;
  std::string draw;
  std::string output;
};

struct PreprocessCommand {
  RecipeFlags recipe;
  std::string input;
  std::string raw;
  std::string output;
  int repeat = 0;
};

struct DoctorCommand {
  doctor::Options options;
  /// Set in the child process that tries one library.
  std::vector<std::string> probe;
};

int run(const RunCommand& command, bool json);
int preprocess(const PreprocessCommand& command, bool json);
int diagnose(const DoctorCommand& command, bool json);
int inspect_model(const RecipeFlags& recipe, bool json);
int list_keys(bool json);
int list_simd_targets(bool json);

/// Becomes `python -m foveal ARGUMENTS`.
[[noreturn]] void run_in_python(std::span<char*> arguments);

int exit_status(ErrorCode code);

}  // namespace foveal::cli
