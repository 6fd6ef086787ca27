#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "io/bytes.h"

namespace foveal {

/// A folder of images with their results, which stays under a quota by deleting the oldest.
///
/// A name starts with a serial number and ends in a checksum of itself, and no other file is
/// counted or deleted. Any number of these, in any processes, may share a folder.
class RejectFolder {
 public:
  /// Makes the folder. Throws if it cannot, or if that is a folder of other images.
  RejectFolder(const std::filesystem::path& path, double quota_bytes);

  /// Whether this is one of its files. Any thread may ask.
  [[nodiscard]] bool holds(const std::filesystem::path& file) const;

  /// Writes both files or, with an exception, neither. `title` may be any text, and `extension` is
  /// ".png" or ".jpg". For one thread.
  void add(std::string_view title, std::chrono::system_clock::time_point time,
           std::string_view extension, Bytes image, Bytes json);

 private:
  void survey();
  void delete_oldest();

  std::filesystem::path path_;
  double quota_bytes_;
  /// Left in the folder's marker, so that the next writer knows whether it was the last.
  std::uint64_t signature_;

  /// The size of each file by its name, and so oldest first.
  std::map<std::string, std::uintmax_t> files_;
  std::uintmax_t bytes_ = 0;
  /// The folder's, when `files_` was last right.
  std::filesystem::file_time_type modified_ = std::filesystem::file_time_type::min();
};

}  // namespace foveal
