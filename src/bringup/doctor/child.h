#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace foveal::doctor {

/// A file that has no name, and so leaves nothing behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// Its last 64 KiB at most.
  [[nodiscard]] std::string tail() const;

 private:
  int descriptor_;
};

/// Where a child writes its answer, apart from whatever its libraries print.
constexpr int kAnswerDescriptor = 3;

struct ChildResult {
  std::string answer;
  /// Standard output and standard error.
  std::string output;
  /// Such as "crashed (Segmentation fault)".
  std::string ending;
};

/// Runs a program, with `variables` ("NAME=value") ahead of this process's own, and kills it and
/// what it started if it takes longer than `seconds`. Safe in a process that has threads.
ChildResult run_child(std::vector<std::string> command, std::vector<std::string> variables,
                      double seconds);

}  // namespace foveal::doctor
