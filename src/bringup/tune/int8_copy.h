#pragma once

#include <filesystem>
#include <string>
#include <vector>
#include "foveal/recipe.h"
#include "io/files.h"

namespace foveal::tune {

/// Fewer can neither calibrate a model nor prove it.
inline constexpr std::size_t kFewestForInt8 = 12;

struct Int8Order {
  /// With the backend that will run the copy.
  Recipe recipe;
  std::vector<std::string> images;
  /// The one that has Foveal's package.
  std::string python;
  /// For its calibration and its search, and for all of it.
  double seconds = 0;
  double most_seconds = 0;
};

/// A file that `foveal quantize` has made, which goes with this object unless it is kept.
class Int8Copy {
 public:
  /// Throws what that command reports, and `runtime_missing` if there is no such command.
  explicit Int8Copy(const Int8Order& order);

  [[nodiscard]] std::filesystem::path file() const { return folder_.path() / "int8.onnx"; }
  /// Why that command fails it, other than for its speed, or nothing.
  [[nodiscard]] const std::string& fault() const { return fault_; }

  /// Saves it beside a recipe's file. Its name follows its content, so it replaces no other model.
  [[nodiscard]] std::filesystem::path keep_beside(const std::filesystem::path& recipe) const;

 private:
  ScratchFolder folder_;
  std::string fault_;
};

}  // namespace foveal::tune
