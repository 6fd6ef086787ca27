#include "engine/reject_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <ctime>
#include <random>

#include "core/fail.h"
#include "core/text.h"
#include "io/files.h"
#include "io/folders.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// The marker of a folder of rejects, locked for as long as this lives. Where that fails, a writer
/// goes on without it, and finds out for itself whether the disk takes files.
class MarkerLock {
 public:
  explicit MarkerLock(const fs::path& folder)
      : descriptor_(::open((folder / kRejectsMarker).c_str(),
                           O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) {
    while (descriptor_ >= 0 && ::flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
    }
  }
  MarkerLock(const MarkerLock&) = delete;
  MarkerLock& operator=(const MarkerLock&) = delete;

  ~MarkerLock() {
    if (descriptor_ >= 0) {
      // A forked child may share the descriptor, so closing it is not enough.
      ::flock(descriptor_, LOCK_UN);
      ::close(descriptor_);
    }
  }

  /// Leaves a signature, and returns whether it was there already.
  [[nodiscard]] bool sign(std::uint64_t signature) const {
    std::uint64_t last = 0;
    if (::pread(descriptor_, &last, sizeof(last), 0) > 0 && last == signature) {
      return true;
    }
    std::ignore = ::pwrite(descriptor_, &signature, sizeof(signature), 0);
    return false;
  }

 private:
  int descriptor_;
};

/// `start`, and the FNV-1a hash of it and of the image's extension.
std::string sealed_stem(std::string_view start, std::string_view extension) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : fmt::format("{}{}", start, extension)) {
    hash = (hash ^ byte) * 16777619;
  }
  return fmt::format("{}-{:08x}", start, hash);
}

std::string_view stem_in(std::string_view name) { return name.substr(0, name.rfind('.')); }

bool is_reject_name(std::string_view name) {
  const std::string_view stem = stem_in(name);
  const std::string_view own = name.substr(stem.size());
  return std::ranges::any_of(std::array{".png", ".jpg"}, [&](std::string_view extension) {
    return (own == extension || own == ".json") &&
           sealed_stem(stem.substr(0, stem.rfind('-')), extension) == stem;
  });
}

std::string name_start(std::uint64_t serial, std::chrono::system_clock::time_point time,
                       std::string_view title) {
  constexpr std::size_t kLongestTitle = 60;
  std::string safe(title.substr(0, kLongestTitle));
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm utc{};
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&seconds, &utc));
  return fmt::format("{:010}-{}-{}", serial, stamp.data(), safe.empty() ? "frame" : safe);
}

std::uint64_t random_signature() {
  std::random_device random;
  return std::uint64_t{random()} << 32 | random();
}

}  // namespace

RejectFolder::RejectFolder(const fs::path& path, double quota_bytes)
    : path_(fs::absolute(path)), quota_bytes_(quota_bytes), signature_(random_signature()) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) {
    fail(ErrorCode::bad_file, "rejects.folder {} cannot be made: {}", path.string(),
         error.message());
  }
  // The marker would hide them from a run over the folder above.
  if (!fs::exists(path_ / kRejectsMarker, error) && ::access(path_.c_str(), R_OK) == 0) {
    for (const fs::path file : list_folder(path_).files) {
      if (fs::is_regular_file(file, error) && !is_reject_name(file.filename().native())) {
        fail(ErrorCode::bad_recipe,
             "rejects.folder {} holds other images, such as {}; choose a folder of its own",
             path.string(), file.filename().string());
      }
    }
  }
  if (::access(path_.c_str(), W_OK) != 0) {
    warn(fmt::format("rejects.folder {} cannot be written: {}", path.string(),
                     std::generic_category().message(errno)));
  }
  const MarkerLock marks(path_);
}

bool RejectFolder::holds(const fs::path& file) const {
  std::error_code absent;
  return is_reject_name(file.filename().native()) &&
         fs::equivalent(file, path_ / file.filename(), absent);
}

void RejectFolder::survey() {
  std::map<std::string, std::uintmax_t> files;
  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    const auto known = files_.find(name);
    std::error_code gone;
    if (known != files_.end() || (is_reject_name(name) && !entry.is_symlink(gone))) {
      const std::uintmax_t size = known != files_.end() ? known->second : entry.file_size(gone);
      if (!gone) {
        bytes += files[name] = size;
      }
    }
  }
  files_ = std::move(files);
  bytes_ = bytes;
}

void RejectFolder::delete_oldest() {
  const std::string stem(stem_in(files_.begin()->first));
  while (!files_.empty() && stem_in(files_.begin()->first) == stem) {
    fs::remove(path_ / files_.begin()->first);
    bytes_ -= files_.begin()->second;
    files_.erase(files_.begin());
  }
}

void RejectFolder::add(std::string_view title, std::chrono::system_clock::time_point time,
                       std::string_view extension, Bytes image, Bytes json) {
  const std::size_t size = image.size() + json.size();
  if (size > quota_bytes_) {
    fail(ErrorCode::bad_file, "one takes {}, which is more than rejects.quota_mb", size_text(size));
  }
  fs::create_directories(path_);
  const MarkerLock lock(path_);
  if (!lock.sign(signature_) || fs::last_write_time(path_) != modified_) {
    survey();
  }
  modified_ = fs::file_time_type::min();
  // Serial numbers keep the order where the clock is set back.
  std::uint64_t serial = 0;
  if (!files_.empty()) {
    const std::string& newest = files_.rbegin()->first;
    std::from_chars(newest.data(), newest.data() + newest.size(), serial);
  }
  while (bytes_ + size > quota_bytes_) {
    delete_oldest();
  }
  const std::string stem = sealed_stem(name_start(serial + 1, time, title), extension);
  const std::string picture = stem + std::string(extension);
  write_file(path_ / picture, image);
  try {
    write_file(path_ / (stem + ".json"), json);
  } catch (const Error&) {
    ::unlink((path_ / picture).c_str());
    throw;
  }
  files_[picture] = image.size();
  files_[stem + ".json"] = json.size();
  bytes_ += size;
  modified_ = fs::last_write_time(path_);
}

}  // namespace foveal
