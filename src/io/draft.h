#pragma once

// Files that appear whole or not at all. Each failure is a std::system_error.

#include <filesystem>
#include <string_view>

#include "core/descriptor.h"
#include "io/bytes.h"

namespace foveal {

void write_all(int descriptor, Bytes bytes);

/// A file that has been written, and has no name until it is published. On a file system that has
/// no such files, as FAT and NFS, it has a hidden name, which a killed process leaves behind.
class Draft {
 public:
  Draft(const std::filesystem::path& folder, Bytes bytes);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void set_permissions(std::filesystem::perms permissions) const;
  /// Once this has returned, a power cut cannot leave the published file empty or cut off.
  void sync() const;
  /// Replaces what has that path, which must be in the draft's folder.
  void publish(const std::filesystem::path& path);

 private:
  std::filesystem::path folder_;
  Descriptor file_;
  std::filesystem::path hidden_path_;
};

bool is_hidden_draft(std::string_view name);

/// Makes the names that were published in a folder outlast a power cut.
void sync_folder(const std::filesystem::path& folder);

}  // namespace foveal
