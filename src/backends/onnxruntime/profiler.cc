#include "backends/onnxruntime/profiler.h"

#include <nlohmann/json.hpp>

#include "io/bytes.h"
#include "io/files.h"
#include "io/unicode.h"

namespace foveal::onnxruntime {

std::vector<PlacedNode> end_profiling(OrtSession* session) {
  constexpr std::string_view kSuffix = "_kernel_time";
  const std::string path =
      create<char>(api().SessionEndProfiling, session, runtime().allocator).get();
  if (path.empty()) {
    return {};
  }
  // The runtime does not escape the nodes' names, so one bad line must not spoil the others.
  const std::string text = mend_utf8(text_of(read_file(path, ErrorCode::runtime_failed)));
  std::vector<PlacedNode> nodes;
  for (std::size_t at = 0; (at = text.find("\n{", at)) != std::string::npos; ++at) {
    const std::string_view line(&text[at], text.rfind('}', text.find('\n', at + 1)) + 1 - at);
    const auto event = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    const std::string name = event.is_object() ? event.value("name", "") : "";
    if (name.ends_with(kSuffix)) {
      nodes.push_back({.name = name.substr(0, name.size() - kSuffix.size()),
                       .type = event.at("args").value("op_name", ""),
                       .provider = event.at("args").value("provider", ""),
                       .microseconds = event.value("dur", 0.0)});
    }
  }
  return nodes;
}

}  // namespace foveal::onnxruntime
