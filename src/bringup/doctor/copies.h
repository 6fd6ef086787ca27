#pragma once

#include <string>
#include <vector>

#include "bringup/doctor/catalog.h"
#include "bringup/doctor/doctor.h"
#include "bringup/doctor/loader.h"

namespace foveal::doctor {

/// Sources of a copy.
inline constexpr const char* kPythonPackage = "Python package";
inline constexpr const char* kOwnFolder = "Foveal's folder";

/// One file of a library, as far as reading tells.
struct Copy {
  LibraryCopy facts;
  /// The search tries it, unless an earlier one loads.
  bool reachable = false;
  /// It is for another architecture.
  bool foreign = false;
  /// For its fault.
  std::string remedy;
};

/// Finds the copies of libraries, without loading any.
class CopyFinder {
 public:
  CopyFinder(const Sysroot& root, Loader& loader, std::string architecture);

  /// In the order of the search, each file once. `asker` is the library that would load them.
  std::vector<Copy> find(const Wanted& wanted, const std::string& asker);

  Copy describe(const Wanted& wanted, const Sighting& sighting);

  /// Also libx.so and libx.so.1 of one size, which is what some packages make of a link.
  [[nodiscard]] bool is_same(const std::string& a, const std::string& b) const;

  /// How to bring a file into the loader's search.
  [[nodiscard]] std::string how_to_reach(const std::string& path) const;

 private:
  std::vector<Sighting> search_by_spec(const LibrarySpec& spec);
  std::vector<Sighting> search(const Wanted& wanted, const std::string& asker);
  void look_in(const std::string& folder, const LibrarySpec& spec, const Sighting& like,
               std::vector<Sighting>& found) const;
  [[nodiscard]] Strings preloaded_for(const std::string& provider) const;
  std::string version_of(const Wanted& wanted, const std::string& path);
  std::string remedy_for(const Lack& lack, const std::string& asker);

  const Sysroot& root_;
  Loader& loader_;
  std::string architecture_;
  Strings python_folders_;
};

}  // namespace foveal::doctor
