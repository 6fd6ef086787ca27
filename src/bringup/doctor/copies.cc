#include "bringup/doctor/copies.h"

#include <algorithm>

#include "backends/backend.h"
#include "bringup/doctor/packages.h"
#include "bringup/doctor/versions.h"
#include "core/fail.h"
#include "core/own_files.h"
#include "io/video/module.h"

namespace foveal::doctor {
namespace {

using Kind = Wanted::Kind;

constexpr const char* kUsual = "usual place";

/// Where makers put libraries that others need, outside the loader's search.
Strings stray_folders(const Strings& python_folders) {
  Strings folders{"/usr/local/lib",
                  "/usr/local/cuda*/lib64",
                  "/usr/local/Ascend/driver/lib64",
                  "/usr/local/Ascend/driver/lib64/*",
                  "/usr/local/Ascend/cann/lib64",
                  "/usr/local/Ascend/*/latest/lib64"};
  for (const std::string& folder : python_folders) {
    folders.push_back(folder + "/nvidia/*/lib");
    folders.push_back(folder + "/tensorrt_libs");
  }
  return folders;
}

/// CANN's libraries carry no version, but the installer leaves a note above them.
std::string cann_version(const Sysroot& root, const std::string& path) {
  for (std::string folder = folder_of(path); folder.size() > 1; folder = folder_of(folder)) {
    for (const char* place : {"/ascend_*_install.info", "/*-linux/ascend_*_install.info"}) {
      for (const std::string& note : root.glob(folder + place)) {
        if (std::string version = field(root.read(note), "version"); !version.empty()) {
          return version;
        }
      }
    }
  }
  return {};
}

std::string text_after(const std::string& text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == std::string::npos ? "" : text.substr(at + mark.size(), 64);
}

/// The file's version as the name of a wheel that holds it gives it.
std::string wheel_version(const Sysroot& root, const std::string& path, const LibrarySpec& spec) {
  const Strings parts = split(spec.package, "/");
  if (parts.empty() || !matches("*/" + spec.package, folder_of(path))) {
    return {};
  }
  std::string packages = folder_of(path);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    packages = folder_of(packages);
  }
  return package_version(root, packages, parts.front());
}

}  // namespace

CopyFinder::CopyFinder(const Sysroot& root, Loader& loader, std::string architecture)
    : root_(root),
      loader_(loader),
      architecture_(std::move(architecture)),
      python_folders_(python_folders(root)) {}

void CopyFinder::look_in(const std::string& folder, const LibrarySpec& spec, const Sighting& like,
                         std::vector<Sighting>& found) const {
  for (const std::string& file : spec.files) {
    Strings latest_first = root_.glob(fmt::format("{}/{}", folder, file));
    std::ranges::reverse(latest_first);
    for (const std::string& path : latest_first) {
      found.push_back({path, like.source, like.reachable});
    }
  }
}

/// The libraries of NVIDIA's wheels, which the backend loads ahead of a provider.
Strings CopyFinder::preloaded_for(const std::string& provider) const {
  Strings folders = given_python_folders(root_);
  folders.push_back(folder_of(folder_of(folder_of(provider))));
  Strings files;
  for (const std::string& folder : folders) {
    for (const char* wheels : {"/nvidia/*/lib/lib*.so.*", "/tensorrt_libs/lib*.so.*"}) {
      std::ranges::copy(root_.glob(folder + wheels), std::back_inserter(files));
    }
  }
  return files;
}

/// What SharedLibrary would try if the spec's variable were not set.
std::vector<Sighting> CopyFinder::search_by_spec(const LibrarySpec& spec) {
  std::vector<Sighting> found;
  const auto ask_loader = [&](const std::string& file) {
    std::ranges::move(loader_.search(file, ""), std::back_inserter(found));
  };
  if (!root_.is_live()) {
    if (!spec.package.empty()) {
      look_in("$FOVEAL_PACKAGE_PATH/" + spec.package, spec, {.source = kPythonPackage}, found);
    }
    std::ranges::for_each(spec.files, ask_loader);
    for (const std::string& folder : spec.folders) {
      look_in(folder, spec, {.source = kUsual}, found);
    }
    return found;
  }
  LibrarySpec unset = spec;
  unset.variable.clear();
  for (const std::string& candidate : library_candidates(unset)) {
    if (!is_library_path(candidate)) {
      ask_loader(candidate);
    } else if (!spec.package.empty() && matches("*/" + spec.package, folder_of(candidate))) {
      found.push_back({candidate, kPythonPackage});
    } else {
      found.push_back({candidate, folder_of(candidate) == own_folder() ? kOwnFolder : kUsual});
    }
  }
  return found;
}

std::vector<Sighting> CopyFinder::search(const Wanted& wanted, const std::string& asker) {
  const LibrarySpec& spec = wanted.spec;
  std::vector<Sighting> found;
  if (wanted.kind == Kind::provider) {
    if (!asker.empty()) {
      look_in(folder_of(asker), spec, {.source = "beside ONNX Runtime"}, found);
    }
    return found;
  }
  Strings names = spec.files;
  if (wanted.kind != Kind::dependency) {
    found = search_by_spec(spec);
  } else if (!asker.empty()) {
    std::ranges::stable_partition(
        names, [&](const std::string& name) { return contains(loader_.elf(asker).needed, name); });
  }
  const Strings preloaded = asker.empty() ? Strings() : preloaded_for(asker);
  for (const std::string& name : names) {
    for (const std::string& file : preloaded) {
      if (file_name(file) == name) {
        found.push_back({file, kPythonPackage});
      }
    }
    std::ranges::move(loader_.search(name, asker), std::back_inserter(found));
  }
  for (const std::string& folder : spec.folders) {
    look_in(folder, spec, {.source = kUsual, .reachable = false}, found);
  }
  for (const std::string& folder : spec.package.empty() ? Strings() : python_folders_) {
    look_in(folder + "/" + spec.package, spec, {.source = kPythonPackage, .reachable = false},
            found);
  }
  const std::string named = root_.variable(spec.variable);
  if (named.empty()) {
    return found;
  }
  std::vector<Sighting> forced = loader_.search(named, "");
  for (Sighting& sighting : forced) {
    sighting.source = spec.variable;
  }
  for (const Sighting& sighting : found) {
    forced.push_back({sighting.path, sighting.source, false});
  }
  return forced;
}

std::vector<Copy> CopyFinder::find(const Wanted& wanted, const std::string& asker) {
  std::vector<Copy> copies;
  for (const Sighting& sighting : search(wanted, asker)) {
    const auto seen = std::ranges::find_if(
        copies, [&](const Copy& copy) { return is_same(copy.facts.path, sighting.path); });
    if (seen == copies.end()) {
      copies.push_back(describe(wanted, sighting));
    } else if (sighting.reachable && !seen->reachable) {
      // Its place in the order is where it is tried.
      copies.erase(seen);
      copies.push_back(describe(wanted, sighting));
    }
  }
  return copies;
}

bool CopyFinder::is_same(const std::string& a, const std::string& b) const {
  const std::string first = root_.resolve(a);
  const std::string second = root_.resolve(b);
  std::error_code unknown;
  const auto size = [&](const std::string& path) { return file_size(root_.locate(path), unknown); };
  const bool is_alias = first.starts_with(second + ".") || second.starts_with(first + ".");
  return first == second || (is_alias && size(first) == size(second));
}

std::string CopyFinder::version_of(const Wanted& wanted, const std::string& path) {
  const std::string real = root_.resolve(path);
  // The numbers in these files' names are not those of a release: SQLite 3 is always .so.0.8.6.
  if (wanted.name == "video" || wanted.name == "modbus" || wanted.name == "record" ||
      wanted.name.starts_with("opencl")) {
    return {};
  }
  if (wanted.name == "rknn") {
    return version_in(text_after(root_.read(real), "librknnrt version: "));
  }
  if (wanted.name == "ascend") {
    return cann_version(root_, real);
  }
  const Strings& defined = loader_.elf(path).defined_versions;
  if (wanted.name == "onnxruntime" && !defined.empty() && defined.back().starts_with("VERS_")) {
    return text_after(defined.back(), "VERS_");
  }
  if (std::string version = wheel_version(root_, real, wanted.spec); !version.empty()) {
    return version;
  }
  // A lone number is the interface's, except in NVIDIA's libraries.
  const std::string suffix = text_after(file_name(real), ".so.");
  return wanted.loaded_by.empty() ? version_in(suffix) : suffix;
}

Copy CopyFinder::describe(const Wanted& wanted, const Sighting& sighting) {
  const std::string& path = sighting.path;
  const Elf& elf = loader_.elf(path);
  Copy copy{.facts = {path, sighting.source, version_of(wanted, path), elf.architecture},
            .reachable = sighting.reachable,
            .foreign = loader_.is_foreign(path)};
  if (copy.foreign) {
    copy.facts.fault = fmt::format("is for {}, not {}", elf.architecture, architecture_);
    copy.remedy = "replace it with the build for " + architecture_;
  } else if (!elf.fault.empty()) {
    copy.facts.fault = elf.fault;
    copy.remedy = "remove it, or install it anew";
  } else if (file_name(folder_of(root_.resolve(path))) == "stubs") {
    copy.facts.fault = "is a stub, made only for linking";
    copy.remedy =
        fmt::format("take {} off the library path, and link nothing to it", folder_of(path));
  } else {
    Strings remedies;
    Strings preloaded = wanted.kind == Kind::provider ? preloaded_for(path) : Strings();
    if (video::is_in_wheel(path)) {
      preloaded = root_.glob(folder_of(path) + "/*");
    }
    for (const Lack& lack : loader_.lacks(path, preloaded)) {
      // ONNX Runtime loads this one ahead of any provider.
      if (lack.library != "libonnxruntime_providers_shared.so" ||
          !root_.exists(folder_of(path) + "/" + lack.library)) {
        add_once(copy.facts.missing, join({lack.version, lack.library}, " of "));
        add_once(remedies, remedy_for(lack, path));
      }
    }
    copy.facts.fault = remedies.empty() ? "" : "lacks " + join(copy.facts.missing);
    copy.remedy = join(remedies, "; ");
  }
  return copy;
}

std::string CopyFinder::how_to_reach(const std::string& path) const {
  return loader_.is_configured(folder_of(path))
             ? "run `ldconfig` as root"
             : fmt::format("add {} to LD_LIBRARY_PATH", folder_of(path));
}

std::string CopyFinder::remedy_for(const Lack& lack, const std::string& asker) {
  if (!lack.version.empty()) {
    return fmt::format("{} is too old: update it, or use a build for this system", lack.path);
  }
  if (!lack.path.empty()) {
    return fmt::format("{} {}: install it anew", lack.path, loader_.elf(lack.path).fault);
  }
  std::vector<Sighting> elsewhere = loader_.search(lack.library, asker);
  Strings folders = stray_folders(python_folders_);
  folders.insert(folders.begin(), folder_of(asker));
  for (const std::string& folder : folders) {
    look_in(folder, {.files = {lack.library}}, {}, elsewhere);
  }
  for (const Sighting& file : elsewhere) {
    if (!loader_.is_foreign(file.path)) {
      return how_to_reach(file.path);
    }
  }
  const std::string stem = lack.library.substr(0, lack.library.find(".so."));
  for (const Sighting& other : loader_.search(stem + ".so.*", asker)) {
    if (!loader_.is_foreign(other.path)) {
      return fmt::format("install {}, or use a build for the {} that this box has", lack.library,
                         file_name(other.path));
    }
  }
  return "install " + lack.library;
}

}  // namespace foveal::doctor
