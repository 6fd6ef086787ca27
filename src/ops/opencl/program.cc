#include "ops/opencl/program.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/cache_folder.h"
#include "core/fail.h"
#include "kernel_source.h"

namespace foveal::ops::opencl {
namespace {

namespace fs = std::filesystem;

/// FNV-1a, as 16 digits.
std::string fingerprint(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

/// A file starts with its binary's fingerprint, since a driver may crash on a damaged one.
std::string read_binary(const fs::path& file) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string_view all = content.view();
  const std::string_view binary = all.substr(std::min<std::size_t>(all.size(), 16));
  return std::string(all.starts_with(fingerprint(binary)) ? binary : "");
}

void write_binary(const fs::path& file, cl_program program) {
  std::string binary(ask<std::size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES),
                     '\0');
  char* data = binary.data();
  check(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(data),
                               static_cast<void*>(&data), nullptr),
        "give its binary");
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  const fs::path partial = fmt::format("{}.{}", file.string(), getpid());
  std::ofstream(partial, std::ios::binary) << fingerprint(binary) << binary;
  fs::rename(partial, file, error);
  if (read_binary(file) != binary) {
    fs::remove(partial, error);
    warn(
        fmt::format("cannot write {}, so each start compiles the OpenCL kernels; set FOVEAL_CACHE "
                    "to a folder that can be written",
                    file.string()));
  }
}

/// Null if the driver does not take it.
Owned<cl_program> from_binary(cl_context context, cl_device_id device, const std::string& binary,
                              const char* options) {
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  Owned<cl_program> program(
      api().clCreateProgramWithBinary(context, 1, &device, &size, &data, nullptr, nullptr),
      api().clReleaseProgram);
  if (program &&
      api().clBuildProgram(program.get(), 1, &device, options, nullptr, nullptr) != CL_SUCCESS) {
    program.reset();
  }
  return program;
}

Owned<cl_program> from_source(cl_context context, cl_device_id device, const char* options) {
  const char* text = kKernelSource.data();
  const std::size_t size = kKernelSource.size();
  Owned<cl_program> program(
      create("take the kernels", api().clCreateProgramWithSource, context, 1, &text, &size),
      api().clReleaseProgram);
  if (const cl_int status =
          api().clBuildProgram(program.get(), 1, &device, options, nullptr, nullptr);
      status != CL_SUCCESS) {
    fail(
        ErrorCode::device_missing, "{} cannot compile Foveal's kernels (OpenCL error {}): {}",
        ask<std::string>(api().clGetDeviceInfo, device, CL_DEVICE_NAME), status,
        ask<std::string>(api().clGetProgramBuildInfo, program.get(), device, CL_PROGRAM_BUILD_LOG));
  }
  return program;
}

}  // namespace

Owned<cl_program> build_kernels(cl_context context, cl_device_id device) {
  const bool divides_exactly =
      (ask<cl_device_fp_config>(api().clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG) &
       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  const char* const options =
      divides_exactly ? "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt" : "-cl-std=CL1.2";
  std::string identity = fmt::format("{}{}", kKernelSource, options);
  for (const cl_device_info info : {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION}) {
    identity += ask<std::string>(api().clGetDeviceInfo, device, info);
  }
  const fs::path folder = cache_folder();
  if (folder.empty()) {
    return from_source(context, device, options);
  }
  const fs::path file = folder / fmt::format("opencl-{}.bin", fingerprint(identity));
  if (const std::string binary = read_binary(file); !binary.empty()) {
    if (Owned<cl_program> program = from_binary(context, device, binary, options)) {
      return program;
    }
  }
  Owned<cl_program> program = from_source(context, device, options);
  write_binary(file, program.get());
  return program;
}

}  // namespace foveal::ops::opencl
