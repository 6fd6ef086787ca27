#include "cli/console.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <ranges>
#include <system_error>

#include "core/fail.h"
#include "core/stop.h"
#include "io/unicode.h"

namespace foveal::cli {

void Console::Channel::await_room() {
  constexpr int kLookEveryMs = 100;
  constexpr int kPatienceMs = 5'000;
  pollfd watched{descriptor, POLLOUT, 0};
  for (int waited_ms = 0; error == 0 && poll(&watched, 1, kLookEveryMs) == 0;) {
    waited_ms += stop::cause() != 0 ? kLookEveryMs : 0;
    if (waited_ms >= kPatienceMs) {
      error = ETIMEDOUT;
    }
  }
}

void Console::Channel::write(std::string_view text) {
  while (!text.empty()) {
    await_room();
    if (error != 0) {
      return;
    }
    // A pipe that has any room takes this much without a wait.
    const ssize_t count =
        ::write(descriptor, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (errno != EINTR && errno != EAGAIN) {
      error = errno;
    }
  }
}

void Console::shorten_pipe() { fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_BUF); }

void Console::await_reader() { output_.await_room(); }

void Console::print(std::string_view lines) {
  // Without the lock, so that warnings get through meanwhile.
  await_reader();
  const std::scoped_lock lock(mutex_);
  hide_bar();
  output_.write(lines);
  show_bar();
}

void Console::note(std::string_view message) {
  std::string text = "foveal: ";
  for (const auto line : std::views::split(message, '\n')) {
    text += printable({line.begin(), line.end()}) + '\n';
  }
  const std::scoped_lock lock(mutex_);
  hide_bar();
  // A log's disk may have room again, but a reader that has stalled gets no more patience.
  errors_.error = errors_.error == ETIMEDOUT ? ETIMEDOUT : 0;
  errors_.write(text);
  show_bar();
}

void Console::progress(std::size_t done, std::size_t total) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (!is_terminal || total < 2) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  hide_bar();
  bar_.clear();
  if (done == 0) {
    started_ = Clock::now();
  }
  if (done < total) {
    constexpr std::size_t kWidth = 30;
    bar_ =
        fmt::format("[{:<{}}] {}/{}", std::string(done * kWidth / total, '#'), kWidth, done, total);
  }
  if (done > 0 && done < total) {
    const double rate = done / std::chrono::duration<double>(Clock::now() - started_).count();
    bar_ += fmt::format(", {:.1f} a second, {:.0f} s left", rate, (total - done) / rate);
  }
  show_bar();
}

void Console::check() const {
  if (const int error = output_.error; error != 0) {
    fail(ErrorCode::bad_file, "standard output cannot be written: {}",
         error == ETIMEDOUT ? "its reader has stalled" : std::generic_category().message(error));
  }
}

void Console::hide_bar() {
  if (!bar_.empty()) {
    errors_.write("\r\033[K");
  }
}

void Console::show_bar() { errors_.write(bar_); }

Console& console() {
  static Console instance;
  return instance;
}

}  // namespace foveal::cli
