#pragma once

// Images that are labelled only by their folders, as good or bad.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "foveal/image.h"

namespace foveal::eval {

/// Whether a folder's own name says what it holds, as "ok" or "NG_parts" does.
bool names_good_parts(const std::filesystem::path& folder);
bool names_bad_parts(const std::filesystem::path& folder);

struct SortedPart {
  std::string path;
  /// Its folder's name.
  std::string kind;
  bool is_good = false;
  /// Of its defects. Empty if it has none.
  std::filesystem::path mask;
};

struct SortedParts {
  std::vector<SortedPart> parts;
  /// The images of which their place does not tell whether they are good or bad.
  std::vector<std::string> strays;
  bool has_mask_folder = false;
};

/// Reads `good/` or `ok/` beside folders of defects, in `data` or in its `test/` as MVTec has them.
/// Nothing for data that has no such folder.
std::optional<SortedParts> find_sorted_parts(const std::filesystem::path& data);

/// A grey u8 image that is 0 but on the defects. A mask's background is black, or white if it has
/// colours and no black.
Image read_defect_mask(const std::filesystem::path& path);

}  // namespace foveal::eval
