#include "core/stop.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>
#include <tuple>

#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/text.h"

namespace foveal::stop {
namespace {

/// `timeout` signals its child and then the whole process group, which means only one request.
constexpr double kEchoMs = 100;

std::atomic<bool> requested = false;
std::atomic<int> first_cause = 0;
std::atomic<std::string (*)()> loss_describer = nullptr;

/// Not through the console, whose reader may be what holds up the stop.
void say_if_possible(const std::string& line) {
  if (pollfd output{STDERR_FILENO, POLLOUT, 0}; poll(&output, 1, 100) > 0) {
    std::ignore = write(STDERR_FILENO, line.data(), line.size());
  }
}

void listen(const sigset_t& taken, const Signals& signals) {
  std::optional<Clock::time_point> first_at;
  for (int signal = 0; sigwait(&taken, &signal) == 0;) {
    const auto describe_loss = loss_describer.load();
    if (signal == SIGHUP && signals.on_hangup) {
      signals.on_hangup();
    } else if (describe_loss == nullptr) {
      signals.early_status ? std::_Exit(*signals.early_status) : die_of(signal);
    } else if (!first_at) {
      first_at = Clock::now();
      request(signal);
    } else if (signal != SIGHUP && ms_between(*first_at, Clock::now()) > kEchoMs) {
      say_if_possible("foveal: ended by a second signal; " + describe_loss() + '\n');
      die_of(signal);
    }
  }
}

}  // namespace

void take_signals(Signals signals) {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t taken;
  sigemptyset(&taken);
  sigaddset(&taken, SIGTERM);
  sigaddset(&taken, SIGINT);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  // Under nohup it is ignored.
  if (signals.on_hangup || hangup.sa_handler != SIG_IGN) {
    sigaddset(&taken, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &taken, nullptr);
  std::thread(listen, taken, std::move(signals)).detach();
}

void begin_work(std::string (*describe_loss)()) { loss_describer = describe_loss; }

void request(int signal) {
  int none = 0;
  first_cause.compare_exchange_strong(none, signal);
  requested = true;
  requested.notify_all();
}

const std::atomic<bool>& is_requested() { return requested; }

void await_request() { requested.wait(false); }

int cause() { return first_cause; }

std::string cause_text() {
  switch (cause()) {
    case SIGTERM: return "SIGTERM";
    case SIGINT: return "SIGINT";
    case SIGHUP: return "SIGHUP";
    case SIGPIPE: return "a closed pipe";
    default: return "the end of the input";
  }
}

InFlight& in_flight() {
  static InFlight counts;
  return counts;
}

std::string describe_in_flight() {
  return fmt::format("lost: the answers for {}, and {} not yet saved",
                     counted(in_flight().frames, "frame"), counted(in_flight().rejects, "reject"));
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  // The first process of a container is immune.
  std::_Exit(128 + signal);
}

}  // namespace foveal::stop
