#include "bringup/tune/int8_copy.h"

#include <unistd.h>
#include <sstream>
#include "core/fail.h"
#include "graph/model_digest.h"
#include "io/json.h"
#include "sensors/child.h"

namespace foveal::tune {
namespace {

/// The line of JSON among what the command and its libraries have printed.
Json report_in(const ChildResult& child) {
  std::istringstream lines(child.output);
  std::string last;
  for (std::string line; std::getline(lines, line); last = line) {
    if (Json report = Json::parse(line, nullptr, false); report.is_object()) {
      return report;
    }
  }
  fail(ErrorCode::runtime_failed, "`foveal quantize` {}: {}", child.ending, last);
}

}  // namespace

Int8Copy::Int8Copy(const Int8Order& order) {
  if (access(order.python.c_str(), X_OK) != 0) {
    fail(ErrorCode::runtime_missing, "quantising needs the Python package");
  }
  const std::filesystem::path recipe = folder_.path() / "float.toml";
  order.recipe.save(recipe);
  std::vector<std::string> command{order.python,
                                   "-m",
                                   "foveal",
                                   "quantize",
                                   "--json",
                                   "--output=" + file().string(),
                                   fmt::format("--seconds={}", order.seconds),
                                   "--allow-slower",
                                   recipe};
  for (const std::string& image : order.images) {
    command.push_back(std::filesystem::absolute(image));
  }
  const Json report = report_in(run_child(command, {}, order.most_seconds));
  if (report.contains("error")) {
    const bool is_absent = report["error"]["code"] == name(ErrorCode::runtime_missing);
    throw Error(is_absent ? ErrorCode::runtime_missing : ErrorCode::bad_model,
                report["error"]["message"].get<std::string>());
  }
  if (const Json& reasons = report["reasons"]; !reasons.empty()) {
    fault_ = reasons.front().get<std::string>();
  }
}

std::filesystem::path Int8Copy::keep_beside(const std::filesystem::path& recipe) const {
  const std::filesystem::path kept =
      recipe.parent_path() /
      fmt::format("{}-int8-{:.8}.onnx", recipe.stem().string(), model_digest(file()));
  write_file(kept, read_file(file(), ErrorCode::bad_model));
  return kept;
}

}  // namespace foveal::tune
