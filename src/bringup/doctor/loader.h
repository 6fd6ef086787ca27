#pragma once

#include <map>
#include <string>
#include <vector>

#include "bringup/doctor/elf.h"
#include "bringup/doctor/sysroot.h"

namespace foveal::doctor {

/// A file that a search comes upon.
struct Sighting {
  std::string path;
  /// Such as "LD_LIBRARY_PATH".
  std::string source;
  /// The search would try it, had nothing before it loaded.
  bool reachable = true;
};

/// Something that a library needs, itself or through others, and would not get.
struct Lack {
  std::string library;
  /// Set if `library` is there, but too old to have this symbol version.
  std::string version;
  /// The file that was found and will not do, if any.
  std::string path;
};

/// Works out from files alone what glibc's loader would do.
class Loader {
 public:
  /// `program` is the one that would call dlopen, and may be empty.
  Loader(const Sysroot& root, std::string architecture, const std::string& program);

  const Elf& elf(const std::string& path);
  bool is_foreign(const std::string& path);

  /// The files of a name or a pattern, in the loader's order. It passes over foreign ones and stops
  /// at the first other, so the rest are not reachable. `asker` is a library that needs the file,
  /// or "" for the program.
  std::vector<Sighting> search(const std::string& file, const std::string& asker);

  /// `preloaded` are files that are in memory by then, and serve under their own names.
  std::vector<Lack> lacks(const std::string& path, const Strings& preloaded);

  /// Whether `ldconfig` would put this folder's libraries into the cache.
  [[nodiscard]] bool is_configured(const std::string& folder) const;

 private:
  /// Libraries in memory, by the name that they were asked for.
  using Loaded = std::map<std::string, std::string>;

  void read_configuration(const std::string& path, Strings& files_read);
  void read_cache();
  /// `chain` is the file that asks, then the one that asked for that, and so on.
  std::vector<Sighting> search_from(const Strings& chain, const std::string& file);
  [[nodiscard]] Strings chain_of(const std::string& library) const;
  void load_dependencies(const Strings& chain, Loaded& loaded, std::vector<Lack>& lacking);

  const Sysroot& root_;
  std::string architecture_;
  std::string program_;
  Strings configured_;
  Strings defaults_;
  /// Names and paths.
  std::vector<std::pair<std::string, std::string>> cache_;
  Loaded with_program_;
  std::map<std::string, Elf> files_;
};

}  // namespace foveal::doctor
