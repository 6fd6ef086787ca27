#include "cli/console.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ranges>
#include <system_error>

#include "core/fail.h"
#include "io/unicode.h"

namespace foveal::cli {

void Console::print(std::string_view lines) {
  const std::scoped_lock lock(mutex_);
  hide_bar();
  if (std::fwrite(lines.data(), 1, lines.size(), stdout) != lines.size() ||
      std::fflush(stdout) != 0) {
    write_error_ = errno;
  }
  show_bar();
}

void Console::note(std::string_view message) {
  std::string text = "foveal: ";
  for (const auto line : std::views::split(message, '\n')) {
    text += printable({line.begin(), line.end()}) + '\n';
  }
  const std::scoped_lock lock(mutex_);
  hide_bar();
  std::fputs(text.c_str(), stderr);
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

void Console::check() {
  const std::scoped_lock lock(mutex_);
  if (write_error_ != 0) {
    fail(ErrorCode::bad_file, "standard output cannot be written: {}",
         std::generic_category().message(write_error_));
  }
}

void Console::hide_bar() const {
  if (!bar_.empty()) {
    std::fputs("\r\033[K", stderr);
  }
}

void Console::show_bar() const { std::fputs(bar_.c_str(), stderr); }

Console& console() {
  static Console instance;
  return instance;
}

std::string printable(std::string_view text) {
  const std::optional characters = decode_utf8(text);
  const auto is_control = [](char32_t c) { return c < 0x20 || (c >= 0x7f && c < 0xa0); };
  std::string safe;
  if (!characters) {
    for (const unsigned char byte : text) {
      safe += byte >= 0x7f || is_control(byte) ? fmt::format("\\x{:02x}", byte)
                                               : std::string(1, static_cast<char>(byte));
    }
    return safe;
  }
  for (const char32_t character : *characters) {
    if (is_control(character)) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned>(character));
    } else {
      append_utf8(safe, character);
    }
  }
  return safe;
}

}  // namespace foveal::cli
