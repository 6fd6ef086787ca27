#include "backends/executorch/runtime.h"

#include <link.h>

#include <array>
#include <mutex>

#include "core/fail.h"
#include "core/own_files.h"
#include "io/files.h"

namespace foveal::executorch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRemedy = "install `foveal[executorch]`";

/// Each registers its operators or its delegate as it loads.
constexpr std::array kParts{"libexecutorch_threadpool.so", "libexecutorch_kernels_optimized.so",
                            "libexecutorch_kernels_quantized.so",
                            "libexecutorch_backend_xnnpack.so"};

struct Runtime {
  const Module* module;
  std::string version;
  /// The program had loaded it before Foveal came to.
  bool is_borrowed;
};

/// The path of a loaded library that contains `part`, or nothing.
std::string find_loaded(std::string_view part) {
  std::pair<std::string_view, std::string> search{part, ""};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* state) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(state);
        if (std::string_view(library->dlpi_name).find(wanted) != std::string_view::npos) {
          found = library->dlpi_name;
        }
        return found.empty() ? 0 : 1;
      },
      &search);
  return search.second;
}

SharedLibrary load_file(const fs::path& path) {
  return SharedLibrary({.title = "ExecuTorch", .files = {path}, .remedy = std::string(kRemedy)});
}

/// The libraries tell no version, but the package around them does.
std::string read_version(const fs::path& package) {
  constexpr std::string_view kStart = "__version__ = \"";
  const std::string text = read_text(package / "version.py", ErrorCode::runtime_missing);
  const std::size_t at = text.find(kStart);
  const std::string rest = at == std::string::npos ? "" : text.substr(at + kStart.size());
  return rest.substr(0, rest.find_first_not_of("0123456789."));
}

/// A module's file is named for the one release that it fits.
fs::path find_module(const std::string& version) {
  const std::string prefix = "libfoveal_executorch_";
  const std::string release = version.substr(0, version.find('.', version.find('.') + 1));
  std::string other;
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(own_folder(), absent)) {
    const std::string stem = file.path().stem();
    if (stem == prefix + release) {
      return file;
    }
    if (stem.starts_with(prefix)) {
      other = stem.substr(prefix.size());
    }
  }
  if (other.empty()) {
    fail(ErrorCode::runtime_missing,
         "there is no {}{}.so in {}; build Foveal with FOVEAL_EXECUTORCH_DIR", prefix, release,
         own_folder().string());
  }
  fail(ErrorCode::runtime_missing,
       "ExecuTorch is version {0}, and this Foveal was built for {1}; `pip install "
       "'executorch=={1}.*'`, or build Foveal with FOVEAL_EXECUTORCH_DIR",
       version, other);
}

Runtime load() {
  // A second copy of the kernels would register each operator again, which ends the process.
  const std::string borrowed = find_loaded("/libexecutorch.so");
  // Static, since an attempt that fails below leaves the library loaded.
  static const bool is_borrowed = !borrowed.empty();
  const fs::path folder =
      fs::absolute(borrowed.empty() ? SharedLibrary(library_spec()).path() : borrowed)
          .parent_path();
  std::string found = read_version(folder / "..");
  const fs::path module_file = find_module(found);
  for (const char* part : kParts) {
    load_file(folder / part);
  }
  const Module* loaded =
      load_file(module_file).function<const Module*()>("foveal_executorch_module")();
  if (!is_borrowed) {
    loaded->capture_log();
  }
  return {loaded, std::move(found), is_borrowed};
}

const Runtime& runtime() {
  static const Runtime instance = load();
  return instance;
}

}  // namespace

const LibrarySpec& library_spec() {
  static const LibrarySpec spec{.title = "ExecuTorch",
                                .variable = "FOVEAL_EXECUTORCH",
                                .files = {"libexecutorch.so"},
                                .package = "executorch/lib",
                                .remedy = fmt::format("{} (wheels before 1.5 lack it)", kRemedy)};
  return spec;
}

const Module& module() { return *runtime().module; }

const std::string& version() { return runtime().version; }

std::shared_ptr<void> hold_pool(int threads) {
  static std::mutex mutex;
  static const auto holders = std::make_shared<char>();
  const std::scoped_lock lock(mutex);
  const bool is_free = holders.use_count() == 1 && !runtime().is_borrowed &&
                       find_loaded("/executorch/extension/pybindings/").empty();
  if (const int size = module().size_pool(is_free ? threads : 0); size > threads) {
    warn(fmt::format("ExecuTorch computes on {} threads and not {}, because its one pool is in use",
                     size, threads));
  }
  return holders;
}

}  // namespace foveal::executorch
