#pragma once

#include <string>
#include <string_view>

namespace foveal {

/// A file that has no name, and so leaves nothing behind. A mapping of it outlives this.
class MemoryFile {
 public:
  /// Those below are left for a child process to be given.
  static constexpr int kLowestDescriptor = 4;

  explicit MemoryFile(std::string_view contents = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// For a runtime in this process that takes only a path.
  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  /// Its last 64 KiB at most.
  [[nodiscard]] std::string tail() const;

 private:
  int descriptor_;
};

}  // namespace foveal
