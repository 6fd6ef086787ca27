#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace foveal {

/// A runtime's library. It is never unloaded, because runtimes leave threads and exit handlers.
class SharedLibrary {
 public:
  /// Loads the file that the environment variable names, or else the first candidate that loads.
  /// A failure is `runtime_missing`, and says what was tried.
  SharedLibrary(std::string_view runtime, const char* variable,
                std::vector<std::string> candidates);

  template <class Function>
  [[nodiscard]] Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

  /// The file that the loader chose.
  [[nodiscard]] std::string path() const;

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  std::string runtime_;
  void* handle_ = nullptr;
};

}  // namespace foveal
