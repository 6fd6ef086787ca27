#include "bringup/doctor/loader.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>

#include "core/fail.h"

namespace foveal::doctor {
namespace {

/// The folders of an RPATH or a RUNPATH in a file that lies in `origin`.
Strings expand(const std::string& list, const std::string& origin) {
  Strings folders = split(list, ":");
  for (std::string& folder : folders) {
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"}) {
      if (folder.starts_with(token)) {
        folder.replace(0, token.size(), origin);
      }
    }
  }
  return folders;
}

/// A distribution keeps libraries for a second architecture in such folders, on purpose.
bool is_multiarch_folder(const std::string& folder, const std::string& architecture) {
  return file_name(folder) == "lib32" || matches("*/" + architecture + "-linux-*", folder);
}

}  // namespace

Loader::Loader(const Sysroot& root, std::string architecture, const std::string& program)
    : root_(root), architecture_(std::move(architecture)), program_(root.resolve(program)) {
  const std::string triplet = (architecture_.empty() ? "*" : architecture_) + "-linux-*";
  for (const std::string& pattern : Strings{"/lib/" + triplet, "/usr/lib/" + triplet, "/lib64",
                                            "/usr/lib64", "/lib", "/usr/lib"}) {
    std::ranges::copy(root_.glob(pattern), std::back_inserter(defaults_));
  }
  Strings files_read;
  read_configuration("/etc/ld.so.conf", files_read);
  read_cache();
  if (!program_.empty()) {
    std::vector<Lack> unused;
    load_dependencies({program_}, with_program_, unused);
  }
}

void Loader::read_configuration(const std::string& path, Strings& files_read) {
  if (contains(files_read, root_.resolve(path))) {
    return;
  }
  files_read.push_back(root_.resolve(path));
  for (const std::string& line : split(root_.read(path), "\n")) {
    const Strings words = split(line.substr(0, line.find('#')), " \t\r");
    if (words.size() == 1) {
      add_once(configured_, words[0]);
    } else if (words.size() > 1 && words[0] == "include") {
      const std::string base = words[1].starts_with('/') ? "" : folder_of(path) + "/";
      for (const std::string& included : root_.glob(base + words[1])) {
        read_configuration(included, files_read);
      }
    }
  }
}

void Loader::read_cache() {
  constexpr std::size_t kCountAt = 20;
  constexpr std::size_t kHeaderSize = 48;
  constexpr std::size_t kEntrySize = 24;
  std::string bytes = root_.read("/etc/ld.so.cache");
  // Before glibc 2.32, a table in an older format comes first.
  bytes.erase(0, bytes.find("glibc-ld.so.cache1.1"));
  if (bytes.size() < kHeaderSize) {
    return;
  }
  const auto word = [&](std::size_t at) {
    std::uint32_t number = 0;
    std::memcpy(&number, &bytes[at], sizeof number);
    return std::size_t{number};
  };
  const auto text = [&](std::size_t at) { return &bytes[std::min(word(at), bytes.size())]; };
  const std::size_t count = std::min(word(kCountAt), (bytes.size() - kHeaderSize) / kEntrySize);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t entry = kHeaderSize + i * kEntrySize;
    cache_.emplace_back(text(entry + 4), text(entry + 8));
  }
}

const Elf& Loader::elf(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  if (is_new) {
    entry->second = read_elf(root_.locate(path));
  }
  return entry->second;
}

bool Loader::is_foreign(const std::string& path) {
  const std::string& built_for = elf(path).architecture;
  return !architecture_.empty() && !built_for.empty() && built_for != architecture_;
}

bool Loader::is_configured(const std::string& folder) const {
  return std::ranges::any_of(configured_, [&](const std::string& configured) {
    return root_.resolve(configured) == root_.resolve(folder);
  });
}

Strings Loader::chain_of(const std::string& library) const {
  Strings chain;
  add_once(chain, library);
  add_once(chain, program_);
  return chain;
}

std::vector<Sighting> Loader::search(const std::string& file, const std::string& asker) {
  return search_from(chain_of(asker), file);
}

std::vector<Sighting> Loader::search_from(const Strings& chain, const std::string& file) {
  std::vector<Sighting> found;
  // The loader takes no patterns.
  bool stopped = file.find('*') != std::string::npos;
  const auto see = [&](const std::string& path, const char* source, bool searched) {
    if (!is_foreign(path) || !is_multiarch_folder(folder_of(path), elf(path).architecture)) {
      found.push_back({path, source, searched && !stopped});
      stopped = stopped || (searched && !is_foreign(path));
    }
  };
  const auto look_in = [&](const Strings& folders, const char* source, bool searched = true) {
    for (const std::string& folder : folders) {
      for (const std::string& path : root_.glob(fmt::format("{}/{}", folder, file))) {
        see(path, source, searched);
      }
    }
  };
  if (file.find('/') != std::string::npos) {
    return root_.exists(file) ? std::vector<Sighting>{{file, "its path"}} : found;
  }
  const std::string runpath = chain.empty() ? "" : elf(chain.front()).runpath;
  for (const std::string& asker : runpath.empty() ? chain : Strings()) {
    look_in(expand(elf(asker).rpath, folder_of(asker)), "RPATH");
  }
  look_in(split(root_.variable("LD_LIBRARY_PATH"), ":;"), "LD_LIBRARY_PATH");
  if (!runpath.empty()) {
    look_in(expand(runpath, folder_of(chain.front())), "RUNPATH");
  }
  for (const auto& [name, path] : cache_) {
    if (matches(file, name) && root_.exists(path)) {
      see(path, "ld.so.cache", true);
    }
  }
  // An image that has never booted has no cache yet, and gets one of these folders when it does.
  if (cache_.empty()) {
    look_in(configured_, "ld.so.conf", !root_.is_live());
  }
  look_in(defaults_, "default folder");
  look_in(configured_, "ld.so.conf", false);
  return found;
}

std::vector<Lack> Loader::lacks(const std::string& path, const Strings& preloaded) {
  Loaded loaded = with_program_;
  for (const std::string& file : preloaded) {
    loaded.try_emplace(file_name(file), file);
  }
  std::vector<Lack> lacking;
  load_dependencies(chain_of(path), loaded, lacking);
  return lacking;
}

void Loader::load_dependencies(const Strings& chain, Loaded& loaded, std::vector<Lack>& lacking) {
  // Breadth first, as the loader goes: what one library's RUNPATH has found serves the later ones.
  for (std::deque<Strings> chains{chain}; !chains.empty(); chains.pop_front()) {
    const Elf& asker = elf(chains.front().front());
    for (const std::string& name : asker.needed) {
      if (!loaded.try_emplace(name).second) {
        continue;
      }
      const std::vector<Sighting> found = search_from(chains.front(), name);
      const auto taken = std::ranges::find_if(
          found, [&](const Sighting& file) { return file.reachable && !is_foreign(file.path); });
      if (taken == found.end() || !elf(taken->path).fault.empty()) {
        lacking.push_back({.library = name, .path = taken == found.end() ? "" : taken->path});
        continue;
      }
      loaded[name] = taken->path;
      chains.push_back(chains.front());
      chains.back().insert(chains.back().begin(), taken->path);
    }
    for (const auto& [name, version] : asker.needed_versions) {
      const auto file = loaded.find(name);
      if (file == loaded.end() || file->second.empty()) {
        continue;
      }
      // A library with no versions at all is accepted.
      const Strings& defined = elf(file->second).defined_versions;
      if (!defined.empty() && !contains(defined, version)) {
        lacking.push_back({name, version, file->second});
      }
    }
  }
}

}  // namespace foveal::doctor
