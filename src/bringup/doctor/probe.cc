#include "bringup/doctor/probe.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "backends/backend.h"
#include "bringup/doctor/errand.h"
#include "bringup/doctor/sysroot.h"
#include "bringup/doctor/tiny_models.h"
#include "core/fail.h"
#include "core/own_files.h"
#include "io/memory_file.h"
#include "io/video/module.h"
#include "ops/opencl/api.h"
#include "ops/opencl/queue.h"

namespace foveal::doctor {
namespace {

void run_tiny_model(const Backend& backend, const std::string& device) {
  const std::string bytes = tiny_model(backend.formats.front());
  if (bytes.empty()) {
    return;
  }
  tell("doing", "running a test model");
  const MemoryFile file(bytes);
  const auto model = backend.load(fmt::format("/proc/self/fd/{}", file.descriptor()),
                                  {.device = device, .threads = 1, .streams = 1});
  const auto session = model->open_session();
  const std::array<float, kTinyModelSize> input{1, -2, 0.5, 8};
  std::memcpy(session->input(0, {1, kTinyModelSize}).data, input.data(), sizeof input);
  const std::span<const TensorView> outputs = session->run();
  if (outputs.empty() || !std::ranges::equal(Tensor::copy_of(outputs[0]).to_floats(), input,
                                             [](float y, float x) { return y == x + x; })) {
    fail(ErrorCode::runtime_failed, "it gave a wrong answer for a test model");
  }
  tell("proof", "ran a test model on " + model->device());
}

void try_backend(const std::string& name, const std::string& device) {
  const std::vector<const Backend*> backends = all_backends();
  const auto backend = std::ranges::find(backends, name, &Backend::name);
  require(backend != backends.end(), "the foveal command has no backend '{}'", name);
  tell("version", (*backend)->version());
  tell("path", SharedLibrary((*backend)->library).path());
  run_tiny_model(**backend, device);
}

/// Starting CUDA is what shows that the library, the driver and the nodes work together.
Strings cuda_devices(const SharedLibrary& cuda) {
  constexpr int kNoDevice = 100;
  const int status = cuda.function<int(unsigned)>("cuInit")(0);
  if (status == kNoDevice) {
    return {};
  }
  if (status != 0) {
    const char* meaning = nullptr;
    cuda.function<int(int, const char**)>("cuGetErrorString")(status, &meaning);
    fail(ErrorCode::runtime_failed, "cuInit gave error {}: {}", status,
         meaning != nullptr ? meaning : "unknown");
  }
  Strings names;
  for (int i = 0, device = 0; cuda.function<int(int*, int)>("cuDeviceGet")(&device, i) == 0; ++i) {
    std::array<char, 256> name{};
    cuda.function<int(char*, int, int)>("cuDeviceGetName")(name.data(), name.size() - 1, device);
    add_once(names, name.data());
  }
  return names;
}

/// Under the numbers by which `preprocess.device` knows them.
Strings opencl_devices(const SharedLibrary& opencl) {
  setenv(ops::opencl::library_spec().variable.c_str(), opencl.path().c_str(), 1);
  Strings names;
  for (const ops::opencl::Adapter& adapter : ops::opencl::list_adapters()) {
    const std::string version = adapter.version.substr(0, adapter.version.find(' ', 7));
    names.push_back(
        fmt::format("opencl:{} {} ({})", names.size(), adapter.name,
                    join({adapter.is_gpu ? "GPU" : "", adapter.is_cpu ? "CPU" : "", version})));
  }
  return names;
}

/// Of the libraries that tell theirs, each known by its `function`. No call needs a device.
std::string release_of(const SharedLibrary& library, const std::string& function) {
  if (function == "avformat_version") {
    return library.function<const char*()>("av_version_info")();
  }
  if (function == "sqlite3_open_v2") {
    return library.function<const char*()>("sqlite3_libversion")();
  }
  if (function == "modbus_new_tcp_pi") {
    const auto number = [&](const char* name) { return *library.function<unsigned>(name); };
    return fmt::format("{}.{}.{}", number("libmodbus_version_major"),
                       number("libmodbus_version_minor"), number("libmodbus_version_micro"));
  }
  if (function == "cudnnGetVersion") {
    const std::size_t number = library.function<std::size_t()>(function.c_str())();
    // Version 9 made room for a second digit in the minor number.
    const std::size_t major = number >= 90000 ? 10000 : 1000;
    return fmt::format("{}.{}.{}", number / major, number % major / 100, number % 100);
  }
  int number = 0;
  const bool tells = function == "cudaRuntimeGetVersion" &&
                     library.function<int(int*)>(function.c_str())(&number) == 0;
  return tells ? fmt::format("{}.{}", number / 1000, number % 1000 / 10) : "";
}

void try_library(const std::string& path, const std::string& function) {
  if (function == "avformat_version") {
    setenv(video::ffmpeg_spec().variable.c_str(), path.c_str(), 1);
    video::video_module();
  }
  const SharedLibrary library({.title = "it", .files = {path}, .remedy = "install it anew"});
  tell("path", library.path());
  if (!function.empty() && !library.has(function.c_str())) {
    fail(ErrorCode::runtime_missing, "{} has no function {}", path, function);
  }
  tell("version", release_of(library, function));
  if (function == "cuInit" || function == "clGetPlatformIDs") {
    tell("doing", "looking for devices");
    const Strings devices = function == "cuInit" ? cuda_devices(library) : opencl_devices(library);
    tell("proof", devices.empty() ? "" : "sees " + join(devices));
  }
}

ProbeResult ask(const Strings& request, const Options& options) {
  const Account account =
      send_on({{command_of(options), "doctor"}, "--probe", request, options.timeout_seconds});
  ProbeResult result;
  std::map<std::string, std::string> told{{"doing", "loading"}};
  for (const auto& [key, value] : account.findings) {
    told[key] = value;
    if (key == "warning") {
      result.warnings.push_back(value);
    }
  }
  result.path = told["path"];
  result.version = told["version"];
  result.proof = told["proof"];
  result.error = told["error"];
  result.fatal = !account.is_complete;
  if (result.fatal) {
    result.error = fmt::format("{} while {}{}", account.ending, told["doing"], account.last_words);
  }
  return result;
}

}  // namespace

std::string command_of(const Options& options) {
  return options.command.empty() ? (own_folder() / "../../bin/foveal").lexically_normal()
                                 : options.command;
}

ProbeResult probe_backend(const std::string& name, const std::string& device,
                          const Options& options) {
  return ask({"backend", name, device}, options);
}

ProbeResult probe_library(const std::string& path, const std::string& function,
                          const Options& options) {
  return ask({"library", std::filesystem::absolute(path), function}, options);
}

void answer_probe(const std::vector<std::string>& request) {
  carry_out([&] {
    set_warning_handler([](std::string_view text) { tell("warning", text); });
    try {
      (request.at(0) == "backend" ? try_backend : try_library)(request.at(1), request.at(2));
    } catch (const std::exception& error) {
      tell("error", error.what());
    }
  });
}

}  // namespace foveal::doctor
