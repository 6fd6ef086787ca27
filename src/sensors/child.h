#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/memory_file.h"

namespace foveal {

/// Where a child writes its answer, apart from whatever its libraries print.
constexpr int kAnswerDescriptor = 3;
static_assert(kAnswerDescriptor < MemoryFile::kLowestDescriptor);

struct ChildResult {
  std::string answer;
  /// Standard output and standard error.
  std::string output;
  /// Such as "crashed (Segmentation fault)".
  std::string ending;
  /// The id of one that even SIGKILL did not end, for the caller to reap. Otherwise 0.
  int survivor = 0;
};

/// Runs a program, with `variables` ("NAME=value") ahead of this process's own, and kills it and
/// what it started if it takes longer than `seconds`. Safe in a process that has threads.
ChildResult run_child(std::vector<std::string> command, std::vector<std::string> variables,
                      double seconds);

}  // namespace foveal
