#include "io/draft.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/fail.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".foveal-";

void require_success(bool succeeded) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category());
  }
}

fs::path hidden_path_in(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format("{}{:08x}{:08x}", kDraftPrefix, random(), random());
}

/// Some file systems cannot, and then promise what they can.
void sync_descriptor(int descriptor) {
  require_success(::fsync(descriptor) == 0 || errno == EINVAL);
}

}  // namespace

void write_all(int descriptor, Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    require_success(count >= 0 || errno == EINTR);
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
}

Draft::Draft(const fs::path& folder, Bytes bytes) : folder_(folder.empty() ? "." : folder) {
  // Only through /proc can a file without a name be given one.
  static const bool has_proc = ::access("/proc/self/fd", X_OK) == 0;
  file_ =
      Descriptor(has_proc ? ::open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1);
  if (file_.get() < 0) {
    hidden_path_ = hidden_path_in(folder_);
    file_ = Descriptor(::open(hidden_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
    require_success(file_.get() >= 0);
  }
  try {
    write_all(file_.get(), bytes);
    // A network file system may report a full disk only when a descriptor is closed.
    require_success(::close(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)) == 0);
  } catch (const std::system_error&) {
    ::unlink(hidden_path_.c_str());
    throw;
  }
}

Draft::~Draft() {
  if (!hidden_path_.empty()) {
    ::unlink(hidden_path_.c_str());
  }
}

void Draft::set_permissions(fs::perms permissions) const {
  // FAT has none to set.
  ::fchmod(file_.get(), static_cast<mode_t>(permissions));
}

void Draft::sync() const { sync_descriptor(file_.get()); }

void Draft::publish(const fs::path& path) {
  const auto link_as = [this](const fs::path& name) {
    const std::string own = fmt::format("/proc/self/fd/{}", file_.get());
    return ::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (hidden_path_.empty()) {
    if (link_as(path)) {
      return;
    }
    // Only a rename replaces a file.
    require_success(errno == EEXIST && link_as(hidden_path_ = hidden_path_in(folder_)));
  }
  fs::rename(hidden_path_, path);
  hidden_path_.clear();
}

bool is_hidden_draft(std::string_view name) {
  return name.starts_with(kDraftPrefix) && name.size() > kDraftPrefix.size() + 8 &&
         name.find_first_not_of("0123456789abcdef", kDraftPrefix.size()) == std::string_view::npos;
}

void sync_folder(const fs::path& folder) {
  const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  require_success(opened.get() >= 0);
  sync_descriptor(opened.get());
}

}  // namespace foveal
