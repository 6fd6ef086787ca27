#pragma once

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>

#include "bringup/progress.h"
#include "core/stopwatch.h"
#include "core/text.h"

namespace foveal::cli {

/// Standard output for results and standard error for the rest, from any thread, with a progress
/// bar below both when standard error is a terminal.
///
/// It waits for a slow reader for as long as it takes, but after a signal to stop only for seconds.
class Console {
 public:
  /// Whole lines, flushed at once so that a pipe sees each result as it comes.
  void print(std::string_view lines);
  /// A line on standard error, after "foveal: ".
  void note(std::string_view message);
  /// The bar goes away when `done` reaches `total`.
  void progress(std::size_t done, std::size_t total);

  /// If standard output is a pipe, lets it hold one write at a time. Lines then wait in this
  /// process, which can tell when they have grown stale.
  static void shorten_pipe();
  /// Returns when a line can be printed at once, or never will be.
  void await_reader();

  /// Whether standard output has failed, and whether that is because its reader has gone.
  [[nodiscard]] bool has_failed() const { return output_.error != 0; }
  [[nodiscard]] bool is_closed() const { return output_.error == EPIPE; }
  /// Throws if a result could not be written.
  void check() const;

 private:
  struct Channel {
    void await_room();
    void write(std::string_view text);

    int descriptor;
    /// The first errno, after which it takes nothing more.
    std::atomic<int> error = 0;
  };

  void hide_bar();
  void show_bar();

  Channel output_{STDOUT_FILENO};
  Channel errors_{STDERR_FILENO};
  std::mutex mutex_;
  std::string bar_;
  Clock::time_point started_;
};

Console& console();

/// For a tool to move the console's bar with.
inline Progress progress_bar() {
  return {[](std::size_t done, std::size_t total) { console().progress(done, total); }};
}

}  // namespace foveal::cli
