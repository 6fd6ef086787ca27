#include "bringup/doctor/elf.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <optional>

#include "core/fail.h"

namespace foveal::doctor {
namespace {

/// Bounds every list, so that a damaged file costs little time.
constexpr std::uint64_t kMostEntries = 1024;

std::string architecture_of(unsigned machine, bool wide) {
  switch (machine) {
    case EM_X86_64: return wide ? "x86_64" : "x32";
    case EM_386: return "i386";
    case EM_AARCH64: return "aarch64";
    case EM_ARM: return "arm";
    case EM_RISCV: return wide ? "riscv64" : "riscv32";
    case EM_PPC64: return "ppc64le";
    default: return fmt::format("ELF machine {}", machine);
  }
}

/// Reads past the end throw.
class Bytes {
 public:
  explicit Bytes(const std::filesystem::path& path) : file_(path, std::ios::binary) {
    if (!file_) {
      fail(ErrorCode::bad_file, "cannot be read: {}", std::generic_category().message(errno));
    }
  }

  template <class Record>
  Record at(std::uint64_t offset) {
    Record record{};
    if (!file_.seekg(offset).read(reinterpret_cast<char*>(&record), sizeof record)) {
      fail(ErrorCode::bad_file, "is cut off");
    }
    return record;
  }

  std::string text(std::uint64_t offset) {
    std::array<char, 8192> letters{};
    if (!file_.seekg(offset).getline(letters.data(), letters.size(), '\0')) {
      fail(ErrorCode::bad_file, "is damaged");
    }
    return letters.data();
  }

 private:
  std::ifstream file_;
};

// The version records are the same in 32-bit and 64-bit files.
void read_needed_versions(Bytes& bytes, std::uint64_t at, std::uint64_t strings, Elf& elf) {
  for (std::uint64_t count = 0; count < kMostEntries; ++count) {
    const auto library = bytes.at<Elf64_Verneed>(at);
    std::uint64_t version_at = at + library.vn_aux;
    for (unsigned i = 0; i < library.vn_cnt && ++count < kMostEntries; ++i) {
      const auto version = bytes.at<Elf64_Vernaux>(version_at);
      if ((version.vna_flags & VER_FLG_WEAK) == 0) {
        elf.needed_versions.push_back(
            {bytes.text(strings + library.vn_file), bytes.text(strings + version.vna_name)});
      }
      version_at += version.vna_next;
    }
    if (library.vn_next == 0) {
      return;
    }
    at += library.vn_next;
  }
}

void read_defined_versions(Bytes& bytes, std::uint64_t at, std::uint64_t strings, Elf& elf) {
  while (elf.defined_versions.size() < kMostEntries) {
    const auto version = bytes.at<Elf64_Verdef>(at);
    const auto name = bytes.at<Elf64_Verdaux>(at + version.vd_aux);
    elf.defined_versions.push_back(bytes.text(strings + name.vda_name));
    if (version.vd_next == 0) {
      return;
    }
    at += version.vd_next;
  }
}

using Entries = std::multimap<std::int64_t, std::uint64_t>;

/// As for the loader, only the last entry of a tag counts, but for the needed libraries.
template <class Entry>
Entries read_entries(Bytes& bytes, std::uint64_t at) {
  Entries entries;
  for (std::uint64_t i = 0; i < kMostEntries; ++i) {
    const auto entry = bytes.at<Entry>(at + i * sizeof(Entry));
    if (entry.d_tag == DT_NULL) {
      break;
    }
    if (entry.d_tag != DT_NEEDED) {
      entries.erase(entry.d_tag);
    }
    entries.emplace(entry.d_tag, entry.d_un.d_val);
  }
  return entries;
}

template <class Header, class Segment, class Entry>
void read_dynamic_section(Bytes& bytes, Elf& elf) {
  const auto header = bytes.at<Header>(0);
  std::vector<Segment> loaded;
  std::optional<std::uint64_t> dynamic;
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(header.e_phnum, kMostEntries); ++i) {
    const auto segment = bytes.at<Segment>(header.e_phoff + i * sizeof(Segment));
    if (segment.p_type == PT_LOAD && segment.p_filesz > 0) {
      // The loader would map what is not there, and die of SIGBUS.
      bytes.at<char>(segment.p_offset + segment.p_filesz - 1);
      loaded.push_back(segment);
    }
    if (segment.p_type == PT_DYNAMIC) {
      dynamic = segment.p_offset;
    }
  }
  const Entries entries = dynamic ? read_entries<Entry>(bytes, *dynamic) : Entries();
  const auto offset_of = [&](std::uint64_t address) -> std::uint64_t {
    for (const Segment& segment : loaded) {
      if (address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    fail(ErrorCode::bad_file, "is damaged");
  };
  if (!entries.contains(DT_STRTAB)) {
    fail(ErrorCode::bad_file, "is not a shared library");
  }
  const std::uint64_t strings = offset_of(entries.find(DT_STRTAB)->second);
  for (const auto& [tag, value] : entries) {
    switch (tag) {
      case DT_NEEDED: elf.needed.push_back(bytes.text(strings + value)); break;
      case DT_RPATH: elf.rpath = bytes.text(strings + value); break;
      case DT_RUNPATH: elf.runpath = bytes.text(strings + value); break;
      case DT_VERNEED: read_needed_versions(bytes, offset_of(value), strings, elf); break;
      case DT_VERDEF: read_defined_versions(bytes, offset_of(value), strings, elf); break;
      default: break;
    }
  }
  if (!elf.runpath.empty()) {
    elf.rpath.clear();
  }
}

void read_into(const std::filesystem::path& path, Elf& elf) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) {
    fail(ErrorCode::bad_file, "is not a file");
  }
  Bytes bytes(path);
  if (std::memcmp(bytes.at<std::array<char, SELFMAG>>(0).data(), ELFMAG, SELFMAG) != 0) {
    fail(ErrorCode::bad_file, "is not an ELF file");
  }
  const auto start = bytes.at<Elf32_Ehdr>(0);
  const bool wide = start.e_ident[EI_CLASS] == ELFCLASS64;
  if (start.e_ident[EI_DATA] == ELFDATA2MSB) {
    elf.architecture = "a big-endian machine";
    return;
  }
  elf.architecture = architecture_of(start.e_machine, wide);
  if (wide) {
    read_dynamic_section<Elf64_Ehdr, Elf64_Phdr, Elf64_Dyn>(bytes, elf);
  } else {
    read_dynamic_section<Elf32_Ehdr, Elf32_Phdr, Elf32_Dyn>(bytes, elf);
  }
}

}  // namespace

Elf read_elf(const std::filesystem::path& path) {
  Elf elf;
  try {
    read_into(path, elf);
  } catch (const Error& error) {
    elf.fault = error.what();
  }
  return elf;
}

}  // namespace foveal::doctor
