#pragma once

// What the arguments of `foveal run` lead to.

#include <optional>
#include <string>
#include <vector>

#include "cli/saver.h"
#include "io/video/medium.h"

namespace foveal::cli {

struct RunInput {
  Address address;
  /// How much of the path is the folder that was given.
  std::size_t folder_length = 0;
  /// Set for a video.
  std::optional<video::Medium> medium;

  /// For a file, its path.
  [[nodiscard]] const std::string& shown() const { return address.shown(); }
};

struct RunInputs {
  /// Never empty.
  std::vector<RunInput> all;
  std::size_t passed_over = 0;
  std::size_t videos = 0;
  /// All are live, or none is.
  bool are_live = false;
};

/// With `raw`, every file holds headerless frames.
RunInputs find_run_inputs(const std::vector<Address>& arguments, bool raw, const Saver& saver);

}  // namespace foveal::cli
