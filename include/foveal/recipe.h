#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "foveal/error.h"
#include "foveal/io.h"
#include "foveal/preprocess.h"

#pragma GCC visibility push(default)
namespace foveal {

/// How to run one model: the keys of docs/recipe.md. A wrong key or value is `bad_recipe`, and the
/// error says where it stands. Copies are independent.
class Recipe {
 public:
  /// Has no keys.
  Recipe();

  /// Reads a TOML recipe, or starts one for a bare model file.
  static Recipe load(const std::filesystem::path& path);

  /// Overrides a key, as `--set key=value` does: `value` is TOML, and a bare word is a string. A
  /// path is relative to the working directory.
  Recipe& set(std::string_view key, std::string_view value);

  /// The [input] table.
  [[nodiscard]] ReadOptions read_options() const;
  /// The [preprocess] table. If the recipe has a model, this loads it to learn what it fixes.
  [[nodiscard]] PreprocessOptions preprocess_options() const;

  struct Keys;
  /// For Foveal's own use.
  [[nodiscard]] const Keys& keys() const { return *keys_; }

 private:
  std::shared_ptr<const Keys> keys_;
};

}  // namespace foveal
#pragma GCC visibility pop
