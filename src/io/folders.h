#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace foveal {

/// The file that marks a folder of saved rejects, which is not listed as a subfolder.
inline constexpr const char* kRejectsMarker = ".foveal-rejects";

struct FolderOptions {
  /// List every file, as for headerless frames, and not just images.
  bool all_files = false;
  /// Subfolders to stay out of, such as the one that results are written to.
  std::vector<std::filesystem::path> excluded;
};

struct FolderListing {
  /// Paths that start with the folder's as it was given, in natural order: 2.png before 10.png.
  std::vector<std::string> files;
  std::size_t passed_over = 0;
};

/// Lists the images in a folder and its subfolders. A file counts if its content or its name says
/// that it is an image, so that an empty or damaged one is reported when it is read.
/// Hidden entries are left out, and each folder is entered once however many links lead to it.
/// A subfolder that cannot be read is listed as a file, so that it too gets its error in turn.
FolderListing list_folder(const std::filesystem::path& folder, const FolderOptions& options = {});

/// The files among `inputs`, and the images in the folders among them, for a caller that reads each
/// more than once. Throws if there are none, or for standard input.
std::vector<std::string> list_images(const std::vector<std::string>& inputs,
                                     const FolderOptions& options = {});

}  // namespace foveal
