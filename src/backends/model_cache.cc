#include "backends/model_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "core/cache_folder.h"
#include "core/descriptor.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "graph/model_digest.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// Has a line for each finished file.
constexpr std::string_view kManifest = "manifest.txt";

/// It ends with its process, however that ends.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder)
      : folder_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    using namespace std::chrono_literals;
    const Clock::time_point began = Clock::now();
    for (bool has_warned = false;
         folder_.get() < 0 || flock(folder_.get(), LOCK_EX | LOCK_NB) != 0;) {
      const int cause = errno;
      if (cause != EWOULDBLOCK || Clock::now() > began + 2h) {
        fail(ErrorCode::runtime_failed, "cannot lock the cache {}: {}", folder.string(),
             cause == EWOULDBLOCK ? "another has held it for two hours"
                                  : std::generic_category().message(cause));
      }
      if (Clock::now() > began + 10s && !std::exchange(has_warned, true)) {
        warn_once(
            folder.native(),
            "waiting for another stream or process, which is compiling into " + folder.string());
      }
      std::this_thread::sleep_for(5ms);
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  // A forked child's copy of the descriptor would keep it.
  ~FolderLock() { flock(folder_.get(), LOCK_UN); }

 private:
  Descriptor folder_;
};

std::vector<fs::path> cached_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.is_regular_file(absent) && entry.path().filename() != kManifest) {
      files.push_back(entry.path());
    }
  }
  return files;
}

std::string manifest_line(const fs::path& file) {
  return fmt::format("{} {}\n", content_digest({&file, 1}), file.filename().string());
}

std::string read_manifest(const fs::path& folder) {
  std::ostringstream text;
  text << std::ifstream(folder / kManifest).rdbuf();
  return text.str();
}

/// Removes the files that are empty, and lists the rest. A list that is cut off only loses files.
void write_manifest(const fs::path& folder) {
  std::string manifest;
  for (const fs::path& file : cached_files(folder)) {
    std::error_code absent;
    if (fs::is_empty(file, absent)) {
      fs::remove(file, absent);
    } else {
      manifest += manifest_line(file);
    }
  }
  std::ofstream(folder / kManifest) << manifest;
}

/// Removes the files that are not as `manifest` has them. Returns whether any are left.
bool keep_listed(const fs::path& folder, std::string_view manifest) {
  bool has_any = false;
  for (const fs::path& file : cached_files(folder)) {
    std::error_code error;
    if (manifest.find(manifest_line(file)) != std::string_view::npos) {
      has_any = true;
    } else if (fs::remove(file, error); error) {
      fail(ErrorCode::runtime_failed, "cannot remove {} from the cache: {}", file.string(),
           error.message());
    }
  }
  return has_any;
}

}  // namespace

fs::file_time_type written_at(const fs::path& file) {
  std::error_code absent;
  return fs::last_write_time(file, absent);
}

ModelCache::ModelCache(const fs::path& root, const Key& key)
    : model_(fs::absolute(key.model)),
      written_(written_at(model_)),
      folder_(fs::absolute(root) / fmt::format("{}-{}-{:.16}", key.compiler, model_digest(model_),
                                               content_digest({}, key.variant))) {}

ModelCache ModelCache::below(const fs::path& root, std::string_view option, const Key& key) {
  ModelCache cache(root.empty() ? "." : root, key);
  if (const std::string fault = cache.prepare(); !fault.empty()) {
    fail(ErrorCode::bad_recipe, "{}; check run.options.{}", fault, option);
  }
  return cache;
}

std::optional<ModelCache> ModelCache::by_default(const Key& key) {
  std::string fault = "there is no home folder";
  if (const fs::path root = cache_folder(); !root.empty()) {
    ModelCache cache(root, key);
    fault = cache.prepare();
    if (fault.empty()) {
      return cache;
    }
  }
  warn_once(fault, fmt::format("{}, so {} compiles the model at each start; set "
                               "FOVEAL_CACHE to a folder that can be written",
                               fault, key.compiler));
  return std::nullopt;
}

std::string ModelCache::prepare() const {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error && access(folder_.c_str(), R_OK | W_OK | X_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  return error ? fmt::format("cannot write {}: {}", folder_.string(), error.message()) : "";
}

void ModelCache::use(const std::function<void()>& work, std::string_view unreadable) const {
  // Anyone may have cleared the cache since.
  if (const std::string fault = prepare(); !fault.empty()) {
    throw Error(ErrorCode::runtime_failed, fault);
  }
  const FolderLock lock(folder_);
  const bool is_filled = keep_listed(folder_, read_manifest(folder_));
  try {
    fill(work);
  } catch (const Error& error) {
    if (!is_filled || std::string_view(error.what()).find(unreadable) == std::string_view::npos) {
      throw;
    }
    warn(fmt::format("compiling the model again, because it fails with the cache {}: {}",
                     folder_.string(), error.what()));
    keep_listed(folder_, "");
    fill(work);
  }
}

void ModelCache::fill(const std::function<void()>& work) const {
  const auto finish = [&] {
    // If the model was replaced meanwhile, new files may not be of the content that names them.
    if (written_at(model_) == written_) {
      write_manifest(folder_);
    }
  };
  try {
    work();
  } catch (const Error&) {
    // The parts of the model that did compile may have taken minutes.
    finish();
    throw;
  }
  finish();
}

}  // namespace foveal
