#include "core/cache_folder.h"

#include <cstdlib>
#include <string_view>

namespace foveal {

std::filesystem::path cache_folder() {
  const auto variable = [](const char* name) -> std::string_view {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  };
  if (const std::string_view own = variable("FOVEAL_CACHE"); !own.empty()) {
    return own;
  }
  // systemd lists each CacheDirectory of a unit.
  if (const std::string_view list = variable("CACHE_DIRECTORY"); !list.empty()) {
    return list.substr(0, list.find(':'));
  }
  if (const std::filesystem::path users = variable("XDG_CACHE_HOME"); !users.empty()) {
    return users / "foveal";
  }
  const std::filesystem::path home = variable("HOME");
  return home.empty() ? home : home / ".cache/foveal";
}

}  // namespace foveal
