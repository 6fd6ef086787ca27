#include "serve/server.h"

#include <malloc.h>
#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <future>

#include "core/fail.h"
#include "core/threads.h"
#include "serve/http.h"
#include "serve/listener.h"
#include "serve/service.h"

namespace foveal::serve {
namespace {

/// How long a stop waits for a reload, which may hang in a driver.
constexpr std::chrono::seconds kReloadPatience{10};

/// Takes the signals on a thread of its own, so that none interrupts a runtime's call of its
/// driver.
class Signals {
 public:
  Signals() {
    sigemptyset(&taken_);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
      sigaddset(&taken_, signal);
    }
    pthread_sigmask(SIG_BLOCK, &taken_, nullptr);
    thread_ = std::thread([this] { listen(); });
  }
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals() {
    set(is_over_);
    pthread_kill(thread_.native_handle(), SIGHUP);
    thread_.join();
  }

  /// Before this there is nothing to drain, and a stop ends the process at once.
  void start_serving() { set(is_serving_); }

  /// Waits for a signal, and returns whether it asks for a reload and not for the stop.
  bool await_reload() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return wants_reload_ || wants_stop_; });
    wants_reload_ = false;
    return !wants_stop_;
  }

  void await_stop() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return wants_stop_; });
  }

 private:
  void set(bool& flag) {
    const std::scoped_lock lock(mutex_);
    flag = true;
  }

  void listen() {
    for (int signal = 0; sigwait(&taken_, &signal) == 0;) {
      const std::scoped_lock lock(mutex_);
      if (is_over_) {
        return;
      }
      if (signal == SIGHUP) {
        wants_reload_ = true;
      } else if (!is_serving_) {
        std::_Exit(0);
      } else if (std::exchange(wants_stop_, true) && signal == SIGINT) {
        std::_Exit(128 + signal);
      }
      arrived_.notify_all();
    }
  }

  sigset_t taken_{};
  std::mutex mutex_;
  std::condition_variable arrived_;
  bool is_serving_ = false;
  bool wants_reload_ = false;
  bool wants_stop_ = false;
  bool is_over_ = false;
  std::thread thread_;
};

void check(const Options& options) {
  const auto require_within = [](const char* flag, double value, double least, double most) {
    require(value >= least && value <= most, "{} must be from {} to {}, not {}", flag, least, most,
            value);
  };
  require_within("--port", options.port, 0, 65'535);
  require_within("--max-body", options.max_body_mb, 0.001, 100'000);
  require_within("--max-json-depth", options.max_json_depth, 4, 1'000);
  require_within("--max-connections", options.max_connections, 1, 100'000);
  require_within("--client-timeout", options.client_timeout_s, 0.001, 86'400);
  // httplib would take a percent sign for an escape.
  require(
      std::ranges::all_of(options.token, [](char c) { return c > ' ' && c <= '~' && c != '%'; }),
      "the token must be one word of ASCII, with no percent sign");
}

/// By default glibc gives each connection's thread a heap, and learns to keep bodies and models in
/// the heaps too, so that the process grows to the sum of all their peaks.
void keep_memory_flat() {
#ifdef __GLIBC__
  mallopt(M_ARENA_MAX, thread_budget());
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}

void reload(ServedModel& model, const Options& options) {
  const std::optional error = error_of([&] { model.reload(); });
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  if (error) {
    warn(fmt::format("{} stays as it was, because {}", model.name(), error->what()));
  } else {
    options.note("reloaded " + model.name());
  }
}

}  // namespace

void serve(const Options& options, const std::function<void(const Started&)>& announce) {
  check(options);
  keep_memory_flat();
  // A log's reader may go away.
  std::signal(SIGPIPE, SIG_IGN);
  Signals signals;
  Metrics metrics;
  Listener listener(options, metrics);
  if (!listener.is_loopback() && options.token.empty()) {
    warn(fmt::format("anyone who can reach {} may use it; give it a token with --token-file",
                     listener.url()));
  }
  Service service(options, metrics, listener.is_loopback());
  Started started{listener.url(), listener.port()};
  for (const ServedModel& model : service.models()) {
    started.models.push_back(model.name());
  }
  signals.start_serving();
  announce(started);

  const Planner planner = [&](const Head& head) { return service.plan(head); };
  std::thread accepting([&] {
    listener.run([&](Connection& connection) { speak_http(connection, options, planner); });
  });
  const std::future reloading = std::async(std::launch::async, [&] {
    while (signals.await_reload()) {
      for (ServedModel& model : service.models()) {
        reload(model, options);
      }
    }
  });
  signals.await_stop();
  options.note("stopping, once the accepted requests are answered");
  service.drain();
  listener.stop();
  accepting.join();
  if (reloading.wait_for(kReloadPatience) == std::future_status::timeout) {
    warn("a reload is given up, since it has not finished");
    std::_Exit(0);
  }
}

}  // namespace foveal::serve
