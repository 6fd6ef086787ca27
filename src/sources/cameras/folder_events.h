#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "core/descriptor.h"
#include "core/stopwatch.h"

namespace foveal {

/// When a file was last written, linked or renamed. For one that is absent, that is now.
Clock::time_point time_of_change(const std::filesystem::path& file);

/// Turns what inotify tells of a folder and its subfolders into the images that have arrived there.
class FolderEvents {
 public:
  struct Arrival {
    std::filesystem::path file;
    /// Why it cannot be judged, if that is known.
    std::string loss;
    /// It was in a new folder before that was watched, and so may still be being written.
    bool was_found = false;
  };

  /// Of the images that are there, only those arrive that have changed `since`.
  FolderEvents(std::filesystem::path root, Clock::time_point since);

  /// Waits so long for an event, and takes in all that there are.
  void read(std::chrono::milliseconds patience);

  /// Oldest first. A later event may change or remove one.
  [[nodiscard]] std::deque<Arrival>& arrivals() { return arrivals_; }
  [[nodiscard]] bool has_lost_root() const { return has_lost_root_; }

 private:
  struct OpenFile {
    /// When it was made, for as long as nothing is written to it.
    std::optional<Clock::time_point> empty_since;
  };

  void watch(const std::filesystem::path& folder, Clock::time_point since);
  void note(int watch, std::uint32_t mask, std::uint32_t cookie, const char* name);
  void note_folder(const std::filesystem::path& folder, std::uint32_t mask, bool was_here);
  void note_file(const std::filesystem::path& file, std::uint32_t mask);
  void follow_rename(const std::filesystem::path& from, const std::filesystem::path& to);
  void give_up_empty_files();

  const std::filesystem::path root_;
  const Descriptor events_;
  /// By the number of their watch.
  std::map<int, std::filesystem::path> folders_;
  std::map<std::filesystem::path, OpenFile> open_files_;
  /// The latest image or folder that was moved away, which may turn up under another name.
  std::pair<std::uint32_t, std::filesystem::path> moved_;
  std::deque<Arrival> arrivals_;
  bool has_lost_root_ = false;
};

}  // namespace foveal
