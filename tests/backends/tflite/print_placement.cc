// print_placement MODEL [KEY VALUE]... prints a line for each operator, and then how many threads
// the process has.

#include <fmt/format.h>

#include "backends/backend.h"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): the test sees the abort.
  std::map<std::string, std::string> keys{{"threads", "1"}, {"streams", "1"}};
  for (int i = 2; i + 1 < argc; i += 2) {
    keys[argv[i]] = argv[i + 1];
  }
  foveal::RunOptions options{.backend = keys["backend"],
                             .device = keys["device"],
                             .threads = std::stoi(keys["threads"]),
                             .streams = std::stoi(keys["streams"]),
                             .record_placement = true};
  if (keys.contains("provider")) {
    options.providers = {keys["provider"]};
  }
  if (keys["optimization"] == "none") {
    options.optimization = foveal::Optimization::none;
  }
  const auto model = foveal::load_model(argv[1], options);
  for (const foveal::PlacedNode& node : model->placement()) {
    fmt::print("{} {} {} {}\n", node.index.value_or(-1), node.type, node.provider, node.device);
  }
  fmt::print("{}\n", std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}
