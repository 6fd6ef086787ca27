#include "serve/server.h"

#include <malloc.h>

#include <condition_variable>
#include <future>

#include "core/errors.h"
#include "core/fail.h"
#include "core/stop.h"
#include "core/threads.h"
#include "serve/http.h"
#include "serve/listener.h"
#include "serve/service.h"

namespace foveal::serve {
namespace {

/// As for any result that could not be written.
constexpr int kLostStatus = 3;
/// How long a stop waits for a reload, which may hang in a driver.
constexpr std::chrono::seconds kReloadPatience{10};

/// Requests for a reload, of which any number that wait count as one.
class ReloadRequests {
 public:
  void add() { set(is_wanted_); }
  void close() { set(is_closed_); }

  /// Waits for one, and returns false if it is closed first.
  bool take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return is_wanted_ || is_closed_; });
    is_wanted_ = false;
    return !is_closed_;
  }

 private:
  void set(bool& flag) {
    const std::scoped_lock lock(mutex_);
    flag = true;
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_wanted_ = false;
  bool is_closed_ = false;
};

std::size_t memory_budget_for(const Options& options) {
  constexpr double kMostByDefault = 2e9;
  return static_cast<std::size_t>(options.max_memory_mb
                                      ? *options.max_memory_mb * 1e6
                                      : std::min(usable_memory() / 4.0, kMostByDefault));
}

void check(const Options& options) {
  const auto require_within = [](const char* flag, double value, double least, double most) {
    require(value >= least && value <= most, "{} must be from {} to {}, not {}", flag, least, most,
            value);
  };
  require_within("--port", options.port, 0, 65'535);
  require_within("--max-body", options.max_body_mb, 0.001, 100'000);
  require_within("--max-memory", options.max_memory_mb.value_or(1), 0.001, 10'000'000);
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

int serve(const Options& options, const std::function<void(const Started&)>& announce) {
  check(options);
  keep_memory_flat();
  const auto reloads = std::make_shared<ReloadRequests>();
  stop::take_signals({.on_hangup = [reloads] { reloads->add(); }, .early_status = 0});
  const auto budget = std::make_shared<MemoryBudget>(memory_budget_for(options), "--max-memory");
  Metrics metrics;
  Listener listener(options, metrics);
  if (!listener.is_loopback() && options.token.empty()) {
    warn(fmt::format("anyone who can reach {} may use it; give it a token with --token-file",
                     listener.url()));
  }
  Service service(options, metrics, *budget, listener.is_loopback());
  Started started{listener.url(), listener.port()};
  std::vector<station::Station*> stations;
  for (const ServedModel& model : service.models()) {
    started.models.push_back(model.name());
    if (station::Station* one = model.station()) {
      stations.push_back(one);
      if (const std::optional modbus = one->status().modbus) {
        started.modbus_ports.push_back(modbus->port);
      }
    }
  }
  stop::begin_work(stop::describe_in_flight);
  std::ranges::for_each(stations, &station::Station::start);
  announce(started);

  const Planner planner = [&](const Head& head) { return service.plan(head); };
  std::thread accepting([&] {
    listener.run([&](Connection& connection) { speak_http(connection, options, budget, planner); });
  });
  const std::future reloading = std::async(std::launch::async, [&] {
    while (reloads->take()) {
      for (ServedModel& model : service.models()) {
        reload(model, options);
      }
    }
  });
  stop::await_request();
  reloads->close();
  options.note("stopping, once the accepted requests are answered");
  std::ranges::for_each(stations, &station::Station::wind_down);
  service.drain();
  listener.stop();
  accepting.join();
  bool has_lost = false;
  for (station::Station* one : stations) {
    one->stop();
    const station::Status last = one->status();
    std::ranges::for_each(summary_of(last), options.note);
    has_lost |= last.record.lost > 0;
  }
  for (ServedModel& model : service.models()) {
    model.drain();
    options.note(model.summary());
    has_lost |= model.rejects().lost > 0;
  }
  const int status = has_lost ? kLostStatus : 0;
  if (reloading.wait_for(kReloadPatience) == std::future_status::timeout) {
    warn("a reload is given up, since it has not finished");
    std::_Exit(status);
  }
  return status;
}

}  // namespace foveal::serve
