// A folder that a camera writes into. Each image that is closed there, or moved there, is a part.

#include <linux/magic.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <thread>

#include "core/descriptor.h"
#include "core/errors.h"
#include "core/fail.h"
#include "io/decode_file.h"
#include "io/file_types.h"
#include "io/folders.h"
#include "sources/cameras/camera.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;

/// A writer may make an empty file first, and open it again to fill it.
constexpr std::chrono::seconds kPatienceWithEmptyFile{2};

bool is_on_another_machine(const fs::path& folder) {
  constexpr std::array<std::uint32_t, 4> kRemote{NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, 0xFF534D42,
                                                 0xFE534D42};
  struct statfs status{};
  return statfs(folder.c_str(), &status) == 0 &&
         std::ranges::count(kRemote, static_cast<std::uint32_t>(status.f_type)) > 0;
}

class WatchedFolder final : public Camera {
 public:
  WatchedFolder(const SourceSettings& source, const SourceOptions& options)
      : root_(source.target), most_bytes_(8e6 * options.reading.max_megapixels) {
    if (is_on_another_machine(root_)) {
      fail(ErrorCode::bad_recipe,
           "{} is on another machine, which does not tell of new files; let the camera write to "
           "this one",
           root_.string());
    }
    begin(/*takes_files=*/false);
  }

  std::optional<Shot> next() override {
    if (!fault().empty() && arrivals_.empty()) {
      std::this_thread::sleep_for(kTick);
      error_of([this] { begin(/*takes_files=*/true); });
    }
    if (pollfd events{events_.get(), POLLIN};
        poll(&events, 1, arrivals_.empty() ? kTick.count() : 0) > 0) {
      read_events();
    }
    give_up_empty_files();
    return arrivals_.empty() ? std::nullopt : take_first();
  }

  Shot take(const Trigger& /*trigger*/) override {
    fail(ErrorCode::bad_recipe, "a watched folder takes no trigger");
  }

 private:
  struct Arrival {
    fs::path file;
    Clock::time_point at = Clock::now();
    /// Why it cannot be judged, if that is known.
    std::string loss;
    /// It was in a new folder before that was watched, and so may still be being written.
    bool was_found = false;
  };
  struct OpenFile {
    bool is_written = false;
    /// When it was made, for as long as nothing is written to it.
    std::optional<Clock::time_point> left_empty;
  };

  void begin(bool takes_files) {
    events_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    folders_.clear();
    open_files_.clear();
    watch(root_, takes_files);
    set_fault("");
  }

  void watch(const fs::path& folder, bool takes_files) {
    std::error_code absent;
    if (fs::exists(folder / kRejectsMarker, absent) && folder != root_) {
      return;
    }
    const int watch_number = inotify_add_watch(
        events_.get(), folder.c_str(),
        IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVE_SELF | IN_ONLYDIR);
    if (watch_number < 0) {
      fail(ErrorCode::bad_file, "{} cannot be watched: {}", folder.string(), std::strerror(errno));
    }
    const bool is_new = folders_.insert_or_assign(watch_number, folder).second;
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, absent), {});
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (entry.is_directory(absent) && !entry.is_symlink(absent) && !is_hidden(entry)) {
        watch(entry, takes_files);
      } else if (takes_files && is_new && is_image(entry)) {
        arrivals_.push_back({.file = entry, .was_found = true});
      }
    }
  }

  static bool is_hidden(const fs::path& path) { return path.filename().native().starts_with('.'); }
  static bool is_image(const fs::path& path) {
    return !is_hidden(path) && has_image_extension(path);
  }

  void read_events() {
    alignas(inotify_event) std::array<char, 16'384> buffer;
    for (ssize_t size = 0; (size = read(events_.get(), buffer.data(), buffer.size())) > 0;) {
      for (ssize_t at = 0; at < size;) {
        const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
        note(*event);
        at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
      }
    }
  }

  void note(const inotify_event& event) {
    const auto folder = folders_.find(event.wd);
    if ((event.mask & IN_Q_OVERFLOW) != 0) {
      arrivals_.push_back({.file = root_, .loss = "files came too fast, and some were missed"});
    } else if (folder == folders_.end()) {
      return;
    } else if (event.len > 0) {
      note_within(folder->second / event.name, event.mask);
    } else if (folder->second == root_) {
      set_fault(fmt::format("{} has gone", root_.string()));
    } else if ((event.mask & IN_IGNORED) != 0) {
      folders_.erase(folder);
    }
  }

  void note_within(const fs::path& path, std::uint32_t mask) {
    std::error_code absent;
    if ((mask & IN_ISDIR) == 0) {
      if (is_image(path) && !fs::exists(path.parent_path() / kRejectsMarker, absent)) {
        note_file(path, mask);
      }
    } else if (const std::optional error =
                   is_hidden(path) ? std::nullopt : error_of([&] { watch(path, true); });
               error && fs::exists(path, absent)) {
      arrivals_.push_back({.file = path, .loss = error->what()});
    }
  }

  void note_file(const fs::path& file, std::uint32_t mask) {
    // The writer's own events now speak for one that was only found.
    const bool was_found = std::erase_if(arrivals_, [&](const Arrival& earlier) {
                             return earlier.was_found && earlier.file == file;
                           }) > 0;
    if ((mask & (IN_MODIFY | IN_MOVED_TO | IN_CREATE)) != 0) {
      for (Arrival& earlier : arrivals_) {
        if (earlier.file == file) {
          earlier.loss = "it was written again before it could be read";
        }
      }
    }
    if ((mask & IN_CREATE) != 0) {
      open_files_[file] = {.left_empty = Clock::now()};
    } else if ((mask & IN_MODIFY) != 0) {
      open_files_[file] = {.is_written = true};
    } else if (const auto open = open_files_.find(file);
               (mask & IN_MOVED_TO) != 0 || was_found ||
               (open != open_files_.end() && open->second.is_written)) {
      open_files_.erase(file);
      arrivals_.push_back({file});
    }
  }

  /// One that has its content without a write, as a link does, arrives then too.
  void give_up_empty_files() {
    std::erase_if(open_files_, [this](const auto& open) {
      const auto& [file, state] = open;
      const bool is_over =
          state.left_empty && Clock::now() > *state.left_empty + kPatienceWithEmptyFile;
      if (is_over) {
        arrivals_.push_back({file});
      }
      return is_over;
    });
  }

  /// It is read here, since the camera may use its name again. Nothing if it is still being
  /// written.
  std::optional<Shot> take_first() {
    const fs::path file = arrivals_.front().file;
    if (arrivals_.front().was_found) {
      std::this_thread::sleep_until(arrivals_.front().at + kTick / 10);
    }
    auto bytes = std::make_shared<std::vector<std::uint8_t>>();
    const std::optional error = error_of([&] {
      std::error_code absent;
      if (fs::exists(file, absent) &&
          (!fs::is_regular_file(file, absent) ||
           static_cast<double>(fs::file_size(file, absent)) > most_bytes_)) {
        fail(ErrorCode::bad_image, "{} is no plain file, or is too large", file.string());
      }
      *bytes = read_file(file, ErrorCode::bad_image);
    });
    const Arrival first = arrivals_.front();
    read_events();
    if (first.was_found &&
        (arrivals_.empty() || !arrivals_.front().was_found || arrivals_.front().file != file)) {
      return std::nullopt;
    }
    const std::string loss = arrivals_.front().loss;
    arrivals_.pop_front();
    Shot shot = loss.empty() ? Shot{{{.failure = error, .origin = {file}}}} : lost_shot(file, loss);
    shot.options.arrived = first.at;
    if (!shot.failure) {
      shot.read = [bytes](const ReadPlan& reading) { return decode_for_model(*bytes, reading); };
    }
    return shot;
  }

  const fs::path root_;
  const double most_bytes_;
  Descriptor events_;
  /// By the number of their watch.
  std::map<int, fs::path> folders_;
  std::map<fs::path, OpenFile> open_files_;
  std::deque<Arrival> arrivals_;
};

}  // namespace

std::unique_ptr<Camera> open_watched_folder(const SourceSettings& source,
                                            const SourceOptions& options) {
  return std::make_unique<WatchedFolder>(source, options);
}

}  // namespace foveal
