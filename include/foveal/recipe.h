#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "foveal/error.h"
#include "foveal/io.h"
#include "foveal/preprocess.h"

#pragma GCC visibility push(default)
namespace foveal {

/// How to run one model: the keys of docs/reference/keys.md. A wrong key or value is `bad_recipe`,
/// and the error says where it stands. Copies are independent.
class Recipe {
 public:
  /// Has no keys.
  Recipe();

  /// Reads a TOML recipe, or starts one for a bare model file.
  static Recipe load(const std::filesystem::path& path);

  /// From TOML text. Paths are relative to the working directory.
  static Recipe parse(std::string_view toml);

  /// Overrides a key, as `--set key=value` does: `value` is TOML, and a bare word is a string. A
  /// path is relative to the working directory. An error about the key starts with `origin`.
  Recipe& set(std::string_view key, std::string_view value, std::string_view origin = "set");

  /// A key's value as TOML, if the recipe or its preset states it. Fallbacks are left out.
  [[nodiscard]] std::optional<std::string> get(std::string_view key) const;

  /// The keys that count, with absolute paths.
  [[nodiscard]] std::string to_toml() const;
  /// Writes them with paths relative to the file, so that a folder with both can move.
  void save(const std::filesystem::path& path) const;

  /// The [input] table.
  [[nodiscard]] ReadOptions read_options() const;
  /// The [preprocess] table. If the recipe has a model, this loads it to learn what it fixes.
  [[nodiscard]] PreprocessOptions preprocess_options() const;

  struct Keys;
  /// For Foveal's own use.
  [[nodiscard]] const Keys& keys() const { return *keys_; }
  explicit Recipe(Keys keys);

 private:
  std::shared_ptr<const Keys> keys_;
};

}  // namespace foveal
#pragma GCC visibility pop
