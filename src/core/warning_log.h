#pragma once

#include <string>
#include <thread>
#include <vector>

namespace foveal {

/// Collects the warnings of all threads while it lives.
class WarningLog {
 public:
  /// The handler still gets each once. A `quiet` log takes only this thread's, and keeps them from
  /// it.
  explicit WarningLog(bool quiet);
  WarningLog(const WarningLog&) = delete;
  WarningLog& operator=(const WarningLog&) = delete;
  ~WarningLog();

  /// Each different one once.
  [[nodiscard]] std::vector<std::string> messages() const;

 private:
  friend struct Warnings;

  bool quiet_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::vector<std::string> messages_;
};

}  // namespace foveal
