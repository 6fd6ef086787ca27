#include "backends/openvino/runtime.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>
#include <utility>
#include "core/fail.h"
#include "core/text.h"

namespace foveal::openvino {
namespace {

/// Before this release, the types had other numbers.
constexpr const char* kOldestVersion = "2025.1";

constexpr auto kTypes = std::to_array<std::pair<Type, DType>>({
    {Type::boolean, DType::boolean},
    {Type::f16, DType::f16},
    {Type::f32, DType::f32},
    {Type::f64, DType::f64},
    {Type::i8, DType::i8},
    {Type::i16, DType::i16},
    {Type::i32, DType::i32},
    {Type::i64, DType::i64},
    {Type::u8, DType::u8},
    {Type::u16, DType::u16},
});

struct Runtime {
  Api api;
  std::string version;
  void* core = nullptr;
};

/// Without the lines that only name a place in OpenVINO's source.
std::string last_error(const Api& functions) {
  const std::unique_ptr<const char, void (*)(const char*)> text(functions.ov_get_last_err_msg(),
                                                                functions.ov_free);
  std::istringstream lines(text ? text.get() : "");
  std::string message;
  for (std::string line; std::getline(lines, line);) {
    const bool is_place =
        line.ends_with(':') && (line.starts_with("Exception from") || line.starts_with("Check '"));
    if (!is_place && !trim(line).empty()) {
      message += fmt::format("{}{}", message.empty() ? "" : " ", trim(line));
    }
  }
  return message.empty() ? "it gives no reason" : message;
}

Runtime load() {
  const SharedLibrary library(library_spec());
  Version found{};
  library.function<Status(Version*)>("ov_get_openvino_version")(&found);
  const std::string build = found.build;
  library.function<void(Version*)>("ov_version_free")(&found);
  std::string release = build.substr(0, build.find('-'));
  if (strverscmp(release.c_str(), kOldestVersion) < 0) {
    fail(ErrorCode::runtime_missing, "{} is OpenVINO {}, and Foveal needs {} or later",
         library.path(), release, kOldestVersion);
  }
  Runtime loaded{{library}, std::move(release)};
  // Weights that are mapped would change, or end the process, when their file is overwritten.
  if (loaded.api.ov_core_create(&loaded.core) != Status::ok ||
      loaded.api.ov_core_set_property(loaded.core, nullptr, "ENABLE_MMAP", "NO", nullptr) !=
          Status::ok) {
    fail(ErrorCode::runtime_missing, "{} does not start: {}", library.path(),
         last_error(loaded.api));
  }
  return loaded;
}

const Runtime& runtime() {
  static const Runtime instance = load();
  return instance;
}

}  // namespace

const LibrarySpec& library_spec() {
  static const LibrarySpec spec{
      .title = "OpenVINO",
      .variable = "FOVEAL_OPENVINO",
      .files = {"libopenvino_c.so", "libopenvino_c.so.*"},
      .package = "openvino/libs",
      .folders = {"$INTEL_OPENVINO_DIR/runtime/lib/*", "/usr/lib", "/usr/lib/*-linux-gnu"},
      .remedy = "install it (for Python, `pip install 'foveal[openvino]'`)"};
  return spec;
}

const Api& api() { return runtime().api; }
const std::string& version() { return runtime().version; }
const void* core() { return runtime().core; }

void check(Status status, ErrorCode code) {
  if (status != Status::ok) {
    throw Error(code, last_error(api()));
  }
}

std::optional<DType> dtype_of(Type type) {
  const auto* found = std::ranges::find(kTypes, type, &std::pair<Type, DType>::first);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

Type type_of(DType dtype) {
  return std::ranges::find(kTypes, dtype, &std::pair<Type, DType>::second)->first;
}

}  // namespace foveal::openvino
