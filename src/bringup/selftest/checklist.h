#pragma once

#include <functional>
#include <string>

namespace foveal::selftest {

/// Is told of a trial as it goes.
struct Checklist {
  /// What really runs: a backend or "kernels", and the device.
  std::function<void(const std::string& runner, const std::string& device)> identify;
  /// Runs a check, which throws if it fails, and returns whether it passed.
  std::function<bool(const std::string& title, const std::function<void()>& check)> passes;
};

}  // namespace foveal::selftest
