#pragma once

// What a user's files, folders and addresses lead to.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/video/medium.h"

namespace foveal {

struct InputSpec {
  Address address;
  /// How much of the path is the folder that was given.
  std::size_t folder_length = 0;
  /// Set for a video.
  std::optional<video::Medium> medium;

  /// For a file, its path.
  [[nodiscard]] const std::string& shown() const { return address.shown(); }
  /// What to name the files that are saved for it.
  [[nodiscard]] std::string file_stem() const;
};

struct InputList {
  /// Never empty.
  std::vector<InputSpec> all;
  std::size_t passed_over = 0;
  std::size_t videos = 0;
  /// All are live, or none is.
  bool are_live = false;
};

/// With `raw`, every file holds headerless frames. Throws if a file saved in one of the
/// `output_folders` could overwrite an input.
InputList list_inputs(const std::vector<Address>& arguments, bool raw,
                      const std::vector<std::filesystem::path>& output_folders);

}  // namespace foveal
