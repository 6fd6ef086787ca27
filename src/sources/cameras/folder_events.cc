#include "sources/cameras/folder_events.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "core/errors.h"
#include "core/fail.h"
#include "io/file_types.h"
#include "io/folders.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// A writer may make an empty file first, and open it again to fill it.
constexpr std::chrono::seconds kPatienceWithEmptyFile{2};

bool is_hidden_name(const fs::path& path) { return path.filename().native().starts_with('.'); }

bool is_part_image(const fs::path& file) {
  std::error_code absent;
  return !is_hidden_name(file) && has_image_extension(file) &&
         !fs::exists(file.parent_path() / kRejectsMarker, absent);
}

bool is_link(const fs::path& file) {
  struct stat status{};
  return lstat(file.c_str(), &status) == 0 && (status.st_nlink > 1 || S_ISLNK(status.st_mode));
}

}  // namespace

Clock::time_point time_of_change(const fs::path& file) {
  using namespace std::chrono;
  struct stat status{};
  if (lstat(file.c_str(), &status) != 0) {
    return Clock::now();
  }
  const auto age = system_clock::now().time_since_epoch() - seconds(status.st_ctim.tv_sec) -
                   nanoseconds(status.st_ctim.tv_nsec);
  return Clock::now() - std::max<Clock::duration>(age, {});
}

FolderEvents::FolderEvents(fs::path root, Clock::time_point since)
    : root_(std::move(root)), events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  watch(root_, since);
}

void FolderEvents::watch(const fs::path& folder, Clock::time_point since) {
  constexpr std::uint32_t kEvents =
      IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_MOVE_SELF | IN_ONLYDIR;
  const int number = inotify_add_watch(events_.get(), folder.c_str(), kEvents);
  if (const int error = errno; number < 0) {
    const std::string fault =
        fmt::format("{} cannot be watched: {}", folder.string(), std::strerror(error));
    if (folder == root_) {
      throw Error(ErrorCode::bad_file, fault);
    }
    // One such as lost+found is no camera's.
    if (error == EACCES) {
      warn_once(root_.native(), fault);
    } else if (error != ENOENT) {
      arrivals_.push_back({folder, fault});
    }
    return;
  }
  const bool is_new = folders_.insert_or_assign(number, folder).second;
  std::error_code absent;
  std::vector<fs::directory_entry> entries;
  error_of([&] { entries.assign(fs::directory_iterator(folder), {}); });
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory(absent) && !entry.is_symlink(absent) && !is_hidden_name(entry)) {
      watch(entry, since);
    } else if (is_new && since != Clock::time_point::max() && is_part_image(entry) &&
               time_of_change(entry) >= since) {
      arrivals_.push_back({.file = entry, .was_found = true});
    }
  }
}

void FolderEvents::read(std::chrono::milliseconds patience) {
  pollfd ready{events_.get(), POLLIN};
  poll(&ready, 1, static_cast<int>(patience.count()));
  alignas(inotify_event) std::array<char, 16'384> buffer;
  for (ssize_t size = 0; (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
      note(event->wd, event->mask, event->cookie, event->len > 0 ? event->name : nullptr);
      at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
    }
  }
  give_up_empty_files();
}

void FolderEvents::note(int watch, std::uint32_t mask, std::uint32_t cookie, const char* name) {
  if ((mask & IN_Q_OVERFLOW) != 0) {
    arrivals_.push_back({root_, "files came too fast, and some were missed"});
  }
  const auto folder = folders_.find(watch);
  if (folder == folders_.end() || has_lost_root_) {
    return;
  }
  if (name == nullptr) {
    has_lost_root_ = folder->second == root_;
    if ((mask & IN_IGNORED) != 0) {
      folders_.erase(folder);
    }
    return;
  }
  const fs::path path = folder->second / name;
  const bool is_folder = (mask & IN_ISDIR) != 0;
  if (is_folder ? is_hidden_name(path) : !is_part_image(path)) {
    return;
  }
  const bool was_here =
      (mask & IN_MOVED_TO) != 0 && cookie == moved_.first && !moved_.second.empty();
  if ((mask & IN_MOVED_FROM) != 0) {
    moved_ = {cookie, path};
  }
  if (is_folder) {
    note_folder(path, mask, was_here);
  } else if (was_here) {
    follow_rename(moved_.second, path);
  } else if ((mask & IN_MOVED_FROM) == 0) {
    note_file(path, mask);
  }
}

void FolderEvents::note_folder(const fs::path& folder, std::uint32_t mask, bool was_here) {
  if ((mask & IN_MOVED_FROM) == 0) {
    return watch(folder, was_here ? Clock::time_point::max() : Clock::time_point::min());
  }
  std::erase_if(folders_, [&](const auto& watched) {
    const bool is_within = std::ranges::mismatch(folder, watched.second).in1 == folder.end();
    return is_within && (inotify_rm_watch(events_.get(), watched.first), true);
  });
}

/// An image that is only tidied away is no new part.
void FolderEvents::follow_rename(const fs::path& from, const fs::path& to) {
  for (Arrival& waiting : arrivals_) {
    if (waiting.file == to) {
      waiting.loss = "it was replaced before it could be read";
    } else if (waiting.file == from) {
      waiting.file = to;
    }
  }
  if (const auto open = open_files_.extract(from)) {
    open_files_[to] = open.mapped();
  }
}

void FolderEvents::note_file(const fs::path& file, std::uint32_t mask) {
  // The writer's own events now speak for one that was only found.
  const bool was_found = std::erase_if(arrivals_, [&](const Arrival& earlier) {
                           return earlier.was_found && earlier.file == file;
                         }) > 0;
  for (Arrival& earlier : arrivals_) {
    if (earlier.file == file && (mask & IN_CLOSE_WRITE) == 0) {
      earlier.loss = "it was written again before it could be read";
    }
  }
  const auto open = open_files_.find(file);
  const bool is_written = was_found || (open != open_files_.end() && !open->second.empty_since);
  if ((mask & IN_MOVED_TO) != 0 || ((mask & IN_CREATE) != 0 && is_link(file)) ||
      ((mask & IN_CLOSE_WRITE) != 0 && is_written)) {
    open_files_.erase(file);
    arrivals_.push_back({file});
  } else if ((mask & IN_CLOSE_WRITE) == 0) {
    open_files_[file] = {(mask & IN_CREATE) != 0 ? std::optional(Clock::now()) : std::nullopt};
  }
}

void FolderEvents::give_up_empty_files() {
  std::erase_if(open_files_, [this](const auto& open) {
    const std::optional<Clock::time_point> since = open.second.empty_since;
    const bool is_over = since && Clock::now() > *since + kPatienceWithEmptyFile;
    if (is_over) {
      arrivals_.push_back({open.first});
    }
    return is_over;
  });
}

}  // namespace foveal
