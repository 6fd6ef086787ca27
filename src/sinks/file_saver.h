#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "foveal/request.h"

namespace foveal {

/// Writes drawings, and a result's images and tensors, under names that come from the inputs'.
class FileSaver {
 public:
  /// Either folder may be empty.
  FileSaver(std::filesystem::path drawings, const std::filesystem::path& outputs);

  [[nodiscard]] std::vector<std::filesystem::path> folders() const;

  /// A name like `stem` for an input's files, so that none is an earlier input's. An input with
  /// many frames claims its name once, with every number after it.
  std::string claim_name(const std::string& stem, bool has_frames);

  /// Notes the files in the answer, which has a result, and why any could not be made. Any thread
  /// may call it.
  void save(const std::string& claimed, const Frame& frame, Answer& answer) const;

 private:
  std::filesystem::path drawings_;
  std::filesystem::path outputs_;
  std::set<std::string> names_;
  /// The names that a frame's number may follow, and those that an image's name makes look so.
  std::set<std::string> sequences_;
  std::set<std::string> look_alikes_;
};

}  // namespace foveal
