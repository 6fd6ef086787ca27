#include "backends/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>

#include "core/fail.h"

namespace foveal {

SharedLibrary::SharedLibrary(std::string_view runtime, const char* variable,
                             std::vector<std::string> candidates)
    : runtime_(runtime) {
  if (const char* chosen = std::getenv(variable); chosen != nullptr && *chosen != '\0') {
    candidates = {chosen};
  }
  std::string reasons;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      return;
    }
    reasons += fmt::format("{}{}", reasons.empty() ? "" : "; ", dlerror());
  }
  fail(ErrorCode::runtime_missing, "cannot load {} ({}); install it, or set {} to its library",
       runtime_, reasons, variable);
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : "";
}

void* SharedLibrary::symbol(const char* name) const {
  void* found = dlsym(handle_, name);
  if (found == nullptr) {
    fail(ErrorCode::runtime_missing, "{} is not {}: it has no function {}", path(), runtime_, name);
  }
  return found;
}

}  // namespace foveal
