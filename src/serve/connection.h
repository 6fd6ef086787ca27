#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "core/descriptor.h"
#include "core/stopwatch.h"

namespace foveal::serve {

/// As `recv`, but it drops all that has come without copying it.
ssize_t discard_input(int socket);

/// One client's socket, for one thread. Sending a request and taking its reply each have one
/// deadline as a whole, so that no trickle of bytes can hold the thread.
class Connection {
 public:
  /// `socket` does not block. `stopping` is a descriptor that turns readable when the server stops.
  Connection(Descriptor socket, int stopping, double timeout_s);

  /// Waits for a request's first byte. False if none comes, or the server stops first.
  bool await_request();
  /// As the system's calls. They fail once the client's time is up.
  ssize_t read(std::span<char> into);
  ssize_t write(std::string_view bytes);
  /// Until the reply's first byte, it is the client that waits.
  void begin_work();
  /// A socket that is closed with bytes unread is reset, and the client may lose its reply. So this
  /// ends the sending, and discards what comes until the client has closed. One that
  /// `is_sending` a refused body has the rest of its time for that.
  void linger(bool is_sending);
  /// The socket closes with what this returns.
  Descriptor close() { return std::move(socket_); }

  [[nodiscard]] int socket() const { return socket_.get(); }
  [[nodiscard]] bool has_buffered() const { return !unread_.empty(); }
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }
  [[nodiscard]] bool is_abandoned() const;
  [[nodiscard]] bool is_stopping() const;

  /// Since when the server has been waiting for the client; during work, the end of time. Any
  /// thread may ask.
  [[nodiscard]] Clock::time_point waiting_since() const { return waiting_since_; }

 private:
  void start_clock(double seconds);
  /// Once the server stops, the client has only `grace_s` left.
  bool wait_for(short events, double grace_s);
  ssize_t receive(const std::function<ssize_t()>& call);
  ssize_t receive(std::span<char> into);

  Descriptor socket_;
  int stopping_;
  double timeout_s_;
  Clock::time_point deadline_;
  std::atomic<Clock::time_point> waiting_since_ = Clock::now();
  bool has_timed_out_ = false;
  std::array<char, 4096> buffer_{};
  std::span<char> unread_;
};

}  // namespace foveal::serve
