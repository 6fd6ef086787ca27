#pragma once

#include <string>
#include <vector>

namespace foveal {

/// Collects the warnings of all threads while it lives.
class WarningLog {
 public:
  /// The handler still gets each once, unless the log is `quiet`.
  explicit WarningLog(bool quiet);
  WarningLog(const WarningLog&) = delete;
  WarningLog& operator=(const WarningLog&) = delete;
  ~WarningLog();

  /// Each different one once.
  [[nodiscard]] std::vector<std::string> messages() const;

 private:
  friend struct Warnings;

  bool quiet_;
  std::vector<std::string> messages_;
};

}  // namespace foveal
