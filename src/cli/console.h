#pragma once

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
class Console {
 public:
  /// Whole lines, flushed at once so that a pipe sees each result as it comes.
  void print(std::string_view lines);
  /// A line on standard error, after "foveal: ".
  void note(std::string_view message);
  /// The bar goes away when `done` reaches `total`.
  void progress(std::size_t done, std::size_t total);

  /// Throws if a result could not be written.
  void check();

 private:
  void hide_bar() const;
  void show_bar() const;

  std::mutex mutex_;
  std::string bar_;
  Clock::time_point started_;
  int write_error_ = 0;
};

Console& console();

/// For a tool to move the console's bar with.
inline Progress progress_bar() {
  return {[](std::size_t done, std::size_t total) { console().progress(done, total); }};
}

/// Makes a file name or a label safe for a terminal: control characters and bytes that are not
/// UTF-8 become "\xNN".
std::string printable(std::string_view text);

}  // namespace foveal::cli
