#include "bringup/doctor/catalog.h"

#include <algorithm>

#include "backends/backend.h"
#include "backends/onnxruntime/qnn_library.h"
#include "backends/tflite/delegates.h"
#include "io/codes/code_reader.h"
#include "io/video/module.h"
#include "ops/opencl/api.h"
#include "sensors/sources.h"
#include "sinks/station_libraries.h"
#include "sources/genicam/aravis.h"

namespace foveal::doctor {
namespace {

using Kind = Wanted::Kind;

Wanted provider(const std::string& name, const std::string& title, const char* accelerator,
                const char* device, const std::string& package) {
  return {.name = "onnxruntime-" + name,
          .kind = Kind::provider,
          .spec = {.title = "ONNX Runtime's " + title + " provider",
                   .files = {"libonnxruntime_providers_" + name + ".so"},
                   .remedy = "use an ONNX Runtime that has it, such as PyPI's " + package},
          .accelerator = accelerator,
          .device = device};
}

std::vector<Wanted> other_libraries() {
  const Strings cuda_folders{"/usr/local/cuda*/lib64", "/usr/local/cuda*/targets/*/lib"};
  return {
      {.name = "cuda",
       .spec = {.title = "libcuda",
                .files = {"libcuda.so.1"},
                .remedy = "install the NVIDIA driver's libraries, or start the container with "
                          "`--gpus all`"},
       .function = "cuInit",
       .repair = "reboot if the driver was just updated; `nvidia-smi` and `dmesg` say more"},
      provider("cuda", "CUDA", "nvidia", "cuda", "onnxruntime-gpu"),
      provider("tensorrt", "TensorRT", "", "", "onnxruntime-gpu"),
      provider("cann", "CANN", "ascend", "", "onnxruntime-cann"),
      {.name = "onnxruntime-tidl",
       .spec = {.title = "TI's provider for ONNX Runtime",
                .files = {"libtidl_onnxrt_EP.so"},
                .remedy = "install TIDL 11.02.16 or later, with its ONNX Runtime"}},
      {.name = "fastrpc",
       .spec = {.title = "Qualcomm's FastRPC library",
                .files = {"libcdsprpc.so"},
                .remedy = "install the board's FastRPC package, with its DSP's files"}},
      {.name = "onnxruntime-qnn",
       .kind = Kind::delegate,
       .spec = onnxruntime::qnn_plugin(),
       .function = "CreateEpFactories"},
      {.name = "cudart",
       .spec = {.title = "CUDA",
                .files = {"libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"},
                .package = "nvidia/*/lib",
                .folders = cuda_folders,
                .remedy = "install the CUDA runtime"},
       .function = "cudaRuntimeGetVersion",
       .loaded_by = "onnxruntime-cuda"},
      {.name = "cudnn",
       .spec = {.title = "cuDNN",
                .files = {"libcudnn.so.9", "libcudnn.so.8"},
                .package = "nvidia/*/lib",
                .folders = cuda_folders,
                .remedy = "install cuDNN"},
       .function = "cudnnGetVersion",
       .loaded_by = "onnxruntime-cuda",
       .is_opened_late = true,
       .accelerator = "nvidia"},
      {.name = "tensorrt",
       .spec = {.title = "TensorRT",
                .files = {"libnvinfer.so.10", "libnvinfer.so.8"},
                .package = "tensorrt_libs",
                .remedy = "install TensorRT"},
       .loaded_by = "onnxruntime-tensorrt"},
      {.name = "intel-npu",
       .spec = {.title = "Intel's NPU library",
                .files = {"libze_intel_npu.so.1", "libze_intel_vpu.so.1"},
                .remedy = "install Intel's linux-npu-driver"}},
      {.name = "amd-xdna",
       .spec = {.title = "AMD's XDNA library",
                .files = {"libxrt_driver_xdna.so.2"},
                .folders = {"/opt/xilinx/xrt/lib"},
                .remedy = "install XRT with its XDNA plugin"}},
      {.name = "opencl",
       .kind = Kind::delegate,
       .spec = ops::opencl::library_spec(),
       .function = "clGetPlatformIDs"},
      {.name = "nvml",
       .kind = Kind::delegate,
       .spec = sensors::nvml_spec(),
       .function = "nvmlInit_v2"},
  };
}

/// Each .icd file names one driver's library.
void add_opencl_drivers(const Sysroot& root, std::vector<Wanted>& wanted) {
  const bool is_moved = !root.glob("$OCL_ICD_VENDORS/*.icd").empty();
  for (const std::string& file :
       root.glob(is_moved ? "$OCL_ICD_VENDORS/*.icd" : "/etc/OpenCL/vendors/*.icd")) {
    const std::string vendor = std::filesystem::path(file).stem();
    if (const Strings lines = split(root.value(file), "\r\n"); !lines.empty()) {
      wanted.push_back({.name = "opencl-" + vendor,
                        .spec = {.title = "OpenCL driver " + vendor,
                                 .files = {lines.front()},
                                 .remedy = "install that driver, or remove " + file},
                        .promised_by = file});
    }
  }
}

}  // namespace

std::vector<Wanted> wanted_libraries(const Sysroot& root) {
  std::vector<Wanted> wanted;
  for (const Backend* backend : all_backends()) {
    wanted.push_back({std::string(backend->name), Kind::backend, backend->library});
  }
  for (const tflite::KnownDelegate& delegate : tflite::known_delegates()) {
    wanted.push_back({std::string(delegate.name), Kind::delegate, delegate.library,
                      "tflite_plugin_create_delegate"});
  }
  wanted.push_back({"video", Kind::delegate, video::ffmpeg_spec(), "avformat_version"});
  wanted.push_back({"codes", Kind::delegate, zxing_spec(), "ZXing_ReadBarcodes"});
  wanted.push_back({"genicam", Kind::delegate, aravis::library_spec(), "arv_camera_new"});
  wanted.push_back({"modbus", Kind::delegate, modbus_library(), "modbus_new_tcp_pi"});
  wanted.push_back({"mqtt", Kind::delegate, mqtt_library(), "mosquitto_new"});
  wanted.push_back({"record", Kind::delegate, sqlite_library(), "sqlite3_open_v2"});
  std::ranges::move(other_libraries(), std::back_inserter(wanted));
  add_opencl_drivers(root, wanted);
  return wanted;
}

Strings given_python_folders(const Sysroot& root) {
  if (!root.is_live()) {
    return root.glob("$FOVEAL_PACKAGE_PATH");
  }
  const std::vector<std::filesystem::path> folders = package_path();
  return {folders.begin(), folders.end()};
}

Strings python_folders(const Sysroot& root) {
  Strings found = given_python_folders(root);
  for (const std::string prefix : {"$VIRTUAL_ENV", "$CONDA_PREFIX", "$HOME/.local", "/usr/local",
                                   "/usr/local/python3*", "/usr", "/opt/conda"}) {
    std::ranges::copy(root.glob(prefix + "/lib*/python3*/*-packages"), std::back_inserter(found));
  }
  Strings folders;
  for (const std::string& folder : found) {
    add_once(folders, root.resolve(folder));
  }
  return folders;
}

}  // namespace foveal::doctor
