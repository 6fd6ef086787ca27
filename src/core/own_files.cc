#include "core/own_files.h"

#include <dlfcn.h>
#include <link.h>
#include <cstdlib>

namespace foveal {
namespace {

namespace fs = std::filesystem;

fs::path own_binary() {
  Dl_info unused{};
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_binary), &unused, reinterpret_cast<void**>(&map),
          RTLD_DL_LINKMAP);
  std::error_code unknown;
  // The main program has no name in the loader's list.
  return fs::canonical(map != nullptr && *map->l_name != '\0' ? map->l_name : "/proc/self/exe",
                       unknown);
}

fs::path find_own_folder() {
  const fs::path folder = own_binary().parent_path();
  if (folder.empty()) {
    return "/usr/lib/foveal";
  }
  std::error_code absent;
  // The Python module lies beside lib/, and the command and the library one level further down.
  return (fs::is_directory(folder / "lib/foveal", absent) ? folder : folder.parent_path()) /
         "lib/foveal";
}

}  // namespace

const fs::path& own_folder() {
  static const fs::path folder = find_own_folder();
  return folder;
}

std::string package_python() {
  const char* chosen = std::getenv("FOVEAL_PYTHON");
  return chosen != nullptr ? chosen : own_folder() / "python";
}

}  // namespace foveal
