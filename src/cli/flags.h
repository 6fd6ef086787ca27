#pragma once

// Declaring a command's flags, with the slow-compiling parser kept to one file.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "foveal/recipe.h"
#include "io/address.h"

namespace foveal::cli {

/// The flags that every command with a recipe takes.
struct RecipeFlags {
  /// A recipe or a model; may be empty.
  std::string path;
  /// Keys that have a flag of their own, such as `--preset`.
  std::vector<std::pair<std::string, std::string>> shortcuts;
  /// KEY=VALUE
  std::vector<std::string> overrides;

  /// The target of a flag that stands for a key.
  std::function<void(const std::string&)> setter(const std::string& key);
  [[nodiscard]] Recipe load() const;
};

struct Flag {
  /// "NAME" for an argument, and "--name" or "-n,--name" for an option.
  std::string names;
  /// What help calls an option's value, such as "FILE".
  std::string value;
  /// A bool takes no value. A list is an option's repeats, or the rest of the arguments. Only a
  /// list of Addresses takes an argument with a password.
  std::variant<bool*, int*, double*, std::optional<double>*, std::string*,
               std::vector<std::string>*, std::vector<Address>*,
               std::function<void(const std::string&)>>
      target;
  /// An empty one hides the flag.
  std::string help;
  bool required = false;
  /// An option that is a list also takes the words that follow its first.
  bool takes_several = false;
};

/// One command's flags. Their targets must live until the command has run.
struct Flags : std::vector<Flag> {
  void add(Flag flag) { push_back(std::move(flag)); }
  /// The argument RECIPE, and the flags that override its keys.
  void add_recipe(RecipeFlags& recipe);
  /// Those flags alone.
  void add_overrides(RecipeFlags& recipe, const std::string& device_key = "run.device");
  /// --score and --iou, or the second alone.
  void add_thresholds(RecipeFlags& recipe);
  void add_iou(RecipeFlags& recipe);
  void add_raw(std::string& raw);
};

inline constexpr bool kRequired = true;

/// Carries a command out, once its flags are parsed, and returns the exit status.
using Action = std::function<int(bool json)>;

struct Command {
  const char* name;
  const char* help;
  /// Null for one that the Python package carries out.
  Action (*declare)(Flags&);
};

/// The action that the command line calls for, which may be to print help.
Action parse_command_line(std::span<const Command> commands, int argc, char** argv);

}  // namespace foveal::cli
