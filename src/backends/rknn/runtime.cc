#include "backends/rknn/runtime.h"

#include <cstring>

#include "core/fail.h"
#include "io/files.h"

namespace foveal::rknn {
namespace {

constexpr const char* kOldestVersion = "1.6";

struct Runtime {
  Api api;
  std::string version;
};

/// The runtime tells its version only once a model has loaded, so this reads its start-up banner.
std::string read_version(const std::string& library) {
  constexpr std::string_view kBanner = "librknnrt version: ";
  InputFile file(library, ErrorCode::runtime_missing);
  const std::span bytes = file.whole();
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::size_t banner = text.find(kBanner);
  if (banner == std::string_view::npos) {
    return "";
  }
  const std::string_view rest = text.substr(banner + kBanner.size());
  return std::string(rest.substr(0, rest.find_first_not_of("0123456789.")));
}

/// Ignores a suffix such as "b0". An unknown version is not older than any.
bool is_older(const std::string& version, const std::string& than) {
  const std::string numbers = than.substr(0, than.find_first_not_of("0123456789."));
  return !version.empty() && strverscmp(version.c_str(), numbers.c_str()) < 0;
}

Runtime load() {
  const SharedLibrary library(library_spec());
  std::string found = read_version(library.path());
  if (is_older(found, kOldestVersion)) {
    fail(ErrorCode::runtime_missing,
         "{} is too old: it is version {}, and Foveal needs {} or later", library.path(), found,
         kOldestVersion);
  }
  return {{library}, std::move(found)};
}

const Runtime& runtime() {
  static const Runtime instance = load();
  return instance;
}

[[noreturn]] void explain_load_failure(Status status, const CompiledModel& model) {
  // An old runtime, a missing driver and a damaged model can all give the same code.
  if ((status == Status::failed || status == Status::bad_model) &&
      is_older(version(), model.compiler_version)) {
    fail(ErrorCode::runtime_missing,
         "{} is too old: it is version {}, and the model comes from RKNN-Toolkit2 {}; install "
         "that release's librknnrt.so",
         api().library.path(), version(), model.compiler_version);
  }
  switch (status) {
    case Status::wrong_chip:
      fail(ErrorCode::device_missing,
           "it was compiled for another chip; convert it with this board's target_platform");
    case Status::driver_mismatch:
      fail(ErrorCode::runtime_missing,
           "the kernel's rknpu driver does not match RKNN Runtime {}; update the driver",
           version());
    case Status::failed:
    case Status::no_device:
      fail(ErrorCode::device_missing,
           "RKNN Runtime cannot start an NPU for it (code {}). It needs that chip, the vendor "
           "kernel's rknpu driver, and access to /dev/dri/renderD* or /dev/rknpu",
           static_cast<int>(status));
    case Status::bad_model:
      fail(ErrorCode::bad_model, "RKNN Runtime {} finds it damaged, or made for another chip",
           version());
    default: break;
  }
  fail(ErrorCode::runtime_failed, "rknn_init failed with code {}", static_cast<int>(status));
}

}  // namespace

const LibrarySpec& library_spec() {
  static const LibrarySpec spec{
      .title = "RKNN Runtime",
      .variable = "FOVEAL_RKNN",
      .files = {"librknnrt.so"},
      .folders = {"/usr/local/lib", "/usr/lib"},
      .remedy = "on a Rockchip board, install it from RKNN-Toolkit2's rknpu2/runtime"};
  return spec;
}

const Api& api() { return runtime().api; }

const std::string& version() { return runtime().version; }

void check(Status status, std::string_view call) {
  if (status == Status::timeout) {
    fail(ErrorCode::runtime_failed, "the NPU timed out in {}; see the kernel's log", call);
  }
  if (status != Status::ok) {
    fail(ErrorCode::runtime_failed, "{} failed with code {}{}", call, static_cast<int>(status),
         status == Status::no_memory ? ": the NPU is out of memory" : "");
  }
}

Context::Context(const std::filesystem::path& path, const CompiledModel& model,
                 std::uint32_t flags) {
  std::string name = path;
  const Status status = api().rknn_init(&handle_, name.data(), 0, flags | kKeepPriority, nullptr);
  if (status != Status::ok) {
    explain_load_failure(status, model);
  }
}

Context::~Context() { api_.rknn_destroy(handle_); }

std::unique_ptr<Context> Context::duplicate() const {
  Handle original = handle_;
  Handle copy = 0;
  check(api().rknn_dup_context(&original, &copy), "rknn_dup_context");
  return std::unique_ptr<Context>(new Context(copy));
}

}  // namespace foveal::rknn
