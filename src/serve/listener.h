#pragma once

#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "serve/connection.h"
#include "serve/metrics.h"
#include "serve/options.h"
#include "serve/small_thread.h"

namespace foveal::serve {

/// Takes connections, and gives each a thread. A pool would let a few slow or idle clients hold all
/// of its threads.
class Listener {
 public:
  using Handler = std::function<void(Connection&)>;

  /// Takes the port, where clients wait until `run`. Both arguments must outlive it.
  Listener(const Options& options, Metrics& metrics);

  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] bool is_loopback() const { return is_loopback_; }

  /// Returns after `stop`, which leaves each client a second to end what it has begun.
  void run(const Handler& handle);
  /// Any thread may call it.
  void stop() const;

 private:
  struct Session {
    Session(Descriptor socket, int stopping, double timeout_s)
        : connection(std::move(socket), stopping, timeout_s) {}

    Connection connection;
    bool has_ended = false;
    bool is_cut_off = false;
    /// Last, so that it is joined first.
    std::optional<SmallThread> thread;
  };
  struct Refused {
    Descriptor socket;
    Clock::time_point since;
    Clock::time_point until;
  };

  bool wait_for_client();
  bool accept_one(const Handler& handle);
  bool make_room();
  void refuse(Descriptor socket);
  void reap();

  const Options& options_;
  Metrics& metrics_;
  Descriptor socket_;
  Descriptor stopping_;
  std::string url_;
  int port_ = 0;
  bool is_loopback_ = false;

  /// Keeps a session from ending while the listener looks at it.
  std::mutex mutex_;
  std::list<Session> sessions_;
  /// They linger as a Connection does, but with no thread. Oldest first.
  std::deque<Refused> refused_;
};

}  // namespace foveal::serve
