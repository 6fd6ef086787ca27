// The commands that the Python package carries out.

#include <unistd.h>

#include "cli/commands.h"
#include "core/fail.h"
#include "core/own_files.h"

namespace foveal::cli {

void run_in_python(std::span<char*> arguments) {
  std::string python = package_python();
  std::string flag = "-m";
  std::string module = "foveal";
  std::vector<char*> command{python.data(), flag.data(), module.data()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.push_back(nullptr);
  execv(python.c_str(), command.data());
  fail(ErrorCode::runtime_missing,
       "`foveal {0}` needs the Python package: `pip install 'foveal[{0}]'`, and run the `foveal` "
       "that comes with it",
       arguments.front());
}

}  // namespace foveal::cli
