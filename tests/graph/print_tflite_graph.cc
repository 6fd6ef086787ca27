// Prints a line of JSON for each file: what read_tflite_graph makes of it, or its error.
// With $EXPOSE, it reads the copy that has this tensor as a further output.

#include <fmt/ranges.h>

#include <cstdlib>
#include <span>

#include "foveal/error.h"
#include "graph/tflite.h"
#include "io/bytes.h"
#include "io/memory_file.h"

namespace {

std::string quote(std::string_view text) {
  std::string json = "\"";
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    json += is_plain ? std::string(1, byte) : fmt::format("\\u{:04x}", byte);
  }
  return json + '"';
}

std::string to_json(const foveal::GraphTensor& tensor) {
  const auto& quantization = tensor.quantization;
  return fmt::format(
      "[{},{},{},{},{}]", quote(tensor.name), quote(tensor.dtype ? name(*tensor.dtype) : ""),
      tensor.shape ? fmt::format("{}", *tensor.shape) : "null",
      quantization ? fmt::format("[{},{}]", double{quantization->scale}, quantization->zero_point)
                   : "null",
      tensor.is_weight);
}

std::string to_json(const foveal::GraphNode& node) {
  return fmt::format("[{},{},{},{}]", quote(node.type), node.inputs, node.outputs,
                     quote(node.compiled_for));
}

std::string to_json(const std::pair<std::string, std::string>& entry) {
  return quote(entry.first) + ':' + quote(entry.second);
}

std::string join(const auto& items) {
  std::string json;
  for (const auto& item : items) {
    json += (json.empty() ? "" : ",") + to_json(item);
  }
  return json;
}

foveal::Graph read(const char* path) {
  const char* exposed = std::getenv("EXPOSE");
  if (exposed == nullptr) {
    return foveal::read_tflite_graph(path);
  }
  const std::vector copy = foveal::instrument_tflite(path, std::vector<std::string>{exposed});
  return foveal::read_tflite_graph(foveal::MemoryFile(foveal::text_of(copy)).path());
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): the test sees the abort.
  for (const char* path : std::span(argv + 1, argc - 1)) {
    try {
      const foveal::Graph graph = read(path);
      fmt::print(R"({{"versions":{{{}}},"metadata":{{{}}},"tensors":[{}],"nodes":[{}],)"
                 R"("inputs":{},"outputs":{}}})",
                 join(graph.versions), join(graph.metadata), join(graph.tensors), join(graph.nodes),
                 graph.inputs, graph.outputs);
    } catch (const foveal::Error& error) {
      fmt::print(R"({{"code":"{}","message":{}}})", name(error.code()), quote(error.what()));
    }
    fmt::print("\n");
  }
}
