#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "cli/report.h"

namespace foveal::cli {

/// Writes drawings, masks and raw outputs, under names that come from the inputs'.
class Saver {
 public:
  /// Either folder may be empty.
  Saver(std::filesystem::path drawings, const std::filesystem::path& outputs);

  [[nodiscard]] std::vector<std::filesystem::path> folders() const;

  /// Throws if saving could overwrite this input.
  void require_apart_from(const std::filesystem::path& input) const;
  /// A name for an input's files that no earlier input has. `relative` is its path below the folder
  /// that it was found in.
  std::string claim_name(const std::filesystem::path& relative, const Source& source);

  /// Notes the files in `source`. Any thread may call it.
  void save(const std::string& name, const Frame& frame, const Result& result,
            Source& source) const;

 private:
  std::filesystem::path drawings_;
  std::filesystem::path outputs_;
  std::set<std::string> names_;
};

}  // namespace foveal::cli
