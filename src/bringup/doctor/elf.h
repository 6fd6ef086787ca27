#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace foveal::doctor {

/// What the system's loader reads of a program or a library.
struct Elf {
  struct Need {
    std::string library;
    /// Such as "GLIBC_2.34".
    std::string version;
  };

  /// As `uname -m` spells it, with "arm" and "i386" for the 32-bit families.
  std::string architecture;
  std::vector<std::string> needed;
  std::vector<Need> needed_versions;
  std::vector<std::string> defined_versions;
  /// Empty beside a runpath, which overrides it.
  std::string rpath;
  std::string runpath;
  /// Such as "is cut off". The rest may then be incomplete.
  std::string fault;
};

/// Only reads the file, so it serves for any architecture and any bytes.
Elf read_elf(const std::filesystem::path& path);

}  // namespace foveal::doctor
