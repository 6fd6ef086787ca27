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

void write_binary(const fs::path& file, Handle program) {
  std::string binary(ask<std::size_t>(api().program_info, program, Info::binary_sizes), '\0');
  char* data = binary.data();
  check(
      api().program_info(program, Info::binaries, sizeof(data), static_cast<void*>(&data), nullptr),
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
Owned from_binary(Handle context, Handle device, const std::string& binary, const char* options) {
  const char* data = binary.data();
  const std::size_t size = binary.size();
  Owned program(api().program_from_binary(context, 1, &device, &size, &data, nullptr, nullptr),
                api().release_program);
  if (program && api().build_program(program.get(), 1, &device, options, nullptr, nullptr) != 0) {
    program.reset();
  }
  return program;
}

Owned from_source(Handle context, Handle device, const char* options) {
  const char* text = kKernelSource.data();
  const std::size_t size = kKernelSource.size();
  Owned program(create("take the kernels", api().program_from_source, context, 1, &text, &size),
                api().release_program);
  if (const Status status =
          api().build_program(program.get(), 1, &device, options, nullptr, nullptr);
      status != 0) {
    fail(ErrorCode::device_missing, "{} cannot compile Foveal's kernels (OpenCL error {}): {}",
         ask<std::string>(api().device_info, device, Info::device_name), status,
         ask<std::string>(api().build_info, program.get(), device, Info::build_log));
  }
  return program;
}

}  // namespace

Owned build_kernels(Handle context, Handle device) {
  const bool divides_exactly = (ask<Flags>(api().device_info, device, Info::single_fp_config) &
                                kCorrectlyRoundedDivision) != 0;
  const char* const options =
      divides_exactly ? "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt" : "-cl-std=CL1.2";
  std::string identity = fmt::format("{}{}", kKernelSource, options);
  for (const Info info : {Info::device_name, Info::device_version, Info::driver_version}) {
    identity += ask<std::string>(api().device_info, device, info);
  }
  const fs::path folder = cache_folder();
  if (folder.empty()) {
    return from_source(context, device, options);
  }
  const fs::path file = folder / fmt::format("opencl-{}.bin", fingerprint(identity));
  if (const std::string binary = read_binary(file); !binary.empty()) {
    if (Owned program = from_binary(context, device, binary, options)) {
      return program;
    }
  }
  Owned program = from_source(context, device, options);
  write_binary(file, program.get());
  return program;
}

}  // namespace foveal::ops::opencl
