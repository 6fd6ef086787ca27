#include "backends/hailo/runtime.h"

#include <utility>

#include "core/fail.h"

namespace foveal::hailo {
namespace {

/// Before this release, StreamInfo had another layout.
constexpr std::pair kOldestVersion{4U, 20U};
constexpr std::string_view kNodes = "/dev/hailo* or /dev/h1x-*";

struct Runtime {
  Api api;
  std::string version;
};

Runtime load() {
  const SharedLibrary library(library_spec());
  Version found{};
  library.function<Status(Version*)>("hailo_get_library_version")(&found);
  std::string text = fmt::format("{}.{}.{}", found.major, found.minor, found.revision);
  if (std::pair(found.major, found.minor) < kOldestVersion) {
    fail(ErrorCode::runtime_missing,
         "{} is too old: it is HailoRT {}, and Foveal needs {}.{} or later", library.path(), text,
         kOldestVersion.first, kOldestVersion.second);
  }
  return {{library}, std::move(text)};
}

const Runtime& runtime() {
  static const Runtime instance = load();
  return instance;
}

}  // namespace

const LibrarySpec& library_spec() {
  static const LibrarySpec spec{
      .title = "HailoRT",
      .variable = "FOVEAL_HAILO",
      .files = {"libhailort.so", "libhailort.so.*"},
      .folders = {"/usr/local/lib", "/usr/lib", "/usr/lib/*-linux-gnu"},
      .remedy = "install the release that equals the driver's (on a Raspberry Pi, `hailo-all`)"};
  return spec;
}

const Api& api() { return runtime().api; }

const std::string& version() { return runtime().version; }

void check(Status status, std::string_view call) {
  switch (status) {
    case Status::ok: return;
    case Status::no_driver:
      fail(ErrorCode::device_missing, "Hailo's driver is not loaded, so there is no {}", kNodes);
    case Status::device_in_use:
    case Status::no_free_device:
      fail(ErrorCode::device_missing, "another process is using the chip; see who has {} open",
           kNodes);
    case Status::driver_mismatch:
    case Status::firmware_mismatch:
      fail(ErrorCode::runtime_missing,
           "the {} does not match HailoRT {}; library, driver and firmware must be of one release",
           status == Status::driver_mismatch ? "driver" : "firmware", version());
    case Status::wrong_chip:
      fail(ErrorCode::device_missing,
           "it was compiled for another chip; compare `hailortcli parse-hef` with `hailortcli "
           "fw-control identify`");
    case Status::unsupported_hef:
      fail(ErrorCode::runtime_missing,
           "HailoRT {} is too old for it, or much too new; use the release that goes with its "
           "Dataflow Compiler",
           version());
    case Status::bad_hef:
    case Status::corrupt_hef:
      fail(ErrorCode::bad_model, "HailoRT {} finds it damaged, or made for another chip",
           version());
    case Status::not_implemented:
      fail(ErrorCode::device_missing,
           "HailoRT {} has no {} for this chip; Foveal needs its virtual streams, which a "
           "Hailo-10 lacks",
           version(), call);
    case Status::timeout: fail(ErrorCode::runtime_failed, "the NPU timed out in {}", call);
  }
  const char* message = api().hailo_get_status_message(status);
  fail(ErrorCode::runtime_failed, "{} failed with {} ({})", call,
       message != nullptr ? message : "an unknown code", static_cast<int>(status));
}

Owned open_device(int index) {
  std::array<DeviceId, 64> ids{};
  std::size_t count = ids.size();
  check(api().hailo_scan_devices(nullptr, ids.data(), &count), "hailo_scan_devices");
  if (std::cmp_greater_equal(index, count)) {
    fail(ErrorCode::device_missing, "there is no npu:{}: HailoRT {} finds {} of {}", index,
         version(), count, kNodes);
  }
  const std::string group = fmt::format("foveal-{}", index);
  DeviceSettings settings{};
  check(api().hailo_init_vdevice_params(&settings), "hailo_init_vdevice_params");
  settings.count = 1;
  settings.ids = &ids[index];
  settings.group = group.c_str();
  void* device = nullptr;
  check(api().hailo_create_vdevice(&settings, &device), "hailo_create_vdevice");
  return {device, api().hailo_release_vdevice};
}

}  // namespace foveal::hailo
