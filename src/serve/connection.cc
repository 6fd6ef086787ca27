#include "serve/connection.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

namespace foveal::serve {
namespace {

/// Longer than the minute after which proxies let go, so that they do not send into a closing one.
constexpr double kIdleSeconds = 75;
/// For a client that has been told to close, or is still at it when the server stops.
constexpr double kLingerSeconds = 1;

bool is_now(int descriptor, short events) {
  pollfd watched{descriptor, events, 0};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

ssize_t discard_input(int socket) {
  // TCP needs no buffer with this flag, which the C library's checks of `recv` do not know.
  return syscall(SYS_recvfrom, socket, nullptr, std::size_t{16} << 20, MSG_TRUNC, nullptr, nullptr);
}

Connection::Connection(Descriptor socket, int stopping, double timeout_s)
    : socket_(std::move(socket)), stopping_(stopping), timeout_s_(timeout_s) {}

void Connection::start_clock(double seconds) {
  waiting_since_ = Clock::now();
  deadline_ = after(waiting_since_, 1000 * seconds);
}

bool Connection::wait_for(short events, double grace_s) {
  std::array<pollfd, 2> watched{{{socket(), events, 0}, {stopping_, POLLIN, 0}}};
  for (;;) {
    const double left_ms = std::max(std::ceil(ms_between(Clock::now(), deadline_)), 0.0);
    const int ready = poll(watched.data(), watched.size(), static_cast<int>(left_ms));
    if (ready > 0 && watched[0].revents == 0) {
      deadline_ = std::min(deadline_, after(Clock::now(), 1000 * grace_s));
      watched[1].fd = -1;
    } else if (ready >= 0 || errno != EINTR) {
      has_timed_out_ = ready == 0;
      return ready > 0;
    }
  }
}

bool Connection::await_request() {
  start_clock(kIdleSeconds);
  const bool has_come = has_buffered() || wait_for(POLLIN, 0);
  start_clock(timeout_s_);
  return has_come;
}

ssize_t Connection::receive(std::span<char> into) {
  return receive([&] { return recv(socket(), into.data(), into.size(), 0); });
}

ssize_t Connection::receive(const std::function<ssize_t()>& call) {
  for (;;) {
    has_timed_out_ = Clock::now() > deadline_;
    if (has_timed_out_) {
      return -1;
    }
    const ssize_t count = call();
    if (count >= 0 || errno != EAGAIN || !wait_for(POLLIN, kLingerSeconds)) {
      return count;
    }
  }
}

ssize_t Connection::read(std::span<char> into) {
  if (unread_.empty()) {
    if (into.size() >= buffer_.size()) {
      return receive(into);
    }
    const ssize_t count = receive(buffer_);
    if (count <= 0) {
      return count;
    }
    unread_ = std::span(buffer_).first(count);
  }
  const std::size_t count = std::min(into.size(), unread_.size());
  std::copy_n(unread_.begin(), count, into.begin());
  unread_ = unread_.subspan(count);
  return static_cast<ssize_t>(count);
}

void Connection::begin_work() { waiting_since_ = Clock::time_point::max(); }

ssize_t Connection::write(std::string_view bytes) {
  if (waiting_since() == Clock::time_point::max()) {
    start_clock(timeout_s_);
  }
  for (;;) {
    const ssize_t count = send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0 || errno != EAGAIN || !wait_for(POLLOUT, kLingerSeconds)) {
      return count;
    }
  }
}

void Connection::linger(bool is_sending) {
  shutdown(socket(), SHUT_WR);
  const Clock::time_point last = deadline_;
  do {
    if (!is_sending) {
      deadline_ = std::min(last, after(Clock::now(), 1000 * kLingerSeconds));
    }
  } while (receive([this] { return discard_input(socket()); }) > 0);
}

bool Connection::is_abandoned() const { return is_now(socket(), POLLRDHUP); }

bool Connection::is_stopping() const { return is_now(stopping_, POLLIN); }

}  // namespace foveal::serve
