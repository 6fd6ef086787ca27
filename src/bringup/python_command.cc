#include "bringup/python_command.h"

#include <unistd.h>

#include <sstream>

#include "core/fail.h"
#include "sensors/child.h"

namespace foveal {

Json run_python_command(const std::string& python, std::vector<std::string> arguments,
                        double most_seconds) {
  const std::string command = arguments.front();
  if (access(python.c_str(), X_OK) != 0) {
    fail(ErrorCode::runtime_missing, "`foveal {}` needs the Python package", command);
  }
  arguments.insert(arguments.begin() + 1, "--json");
  arguments.insert(arguments.begin(), {python, "-m", "foveal"});
  const ChildResult child = run_child(arguments, {}, most_seconds);
  // The libraries print too.
  std::istringstream lines(child.output);
  std::string last;
  for (std::string line; std::getline(lines, line); last = line) {
    Json report = Json::parse(line, nullptr, false);
    if (report.contains("error")) {
      const bool is_absent = report["error"]["code"] == name(ErrorCode::runtime_missing);
      throw Error(is_absent ? ErrorCode::runtime_missing : ErrorCode::bad_model,
                  report["error"]["message"].get<std::string>());
    }
    if (report.is_object()) {
      return report;
    }
  }
  fail(ErrorCode::runtime_failed, "`foveal {}` {}: {}", command, child.ending, last);
}

}  // namespace foveal
