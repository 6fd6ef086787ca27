#pragma once

// The one way in which a command stops. A signal, a closed pipe and the end of the input all make
// the same request, upon which it takes no more frames, finishes those that it has, and sums up.

#include <atomic>
#include <functional>
#include <optional>
#include <string>

namespace foveal::stop {

struct Signals {
  /// Without it, SIGHUP stops too.
  std::function<void()> on_hangup;
  /// The exit status for a signal before `begin_work`. Without it, the process dies of the signal.
  std::optional<int> early_status;
};

/// Takes SIGTERM, SIGINT and SIGHUP on a thread of its own, so that none interrupts a runtime's
/// call of its driver, and ignores SIGPIPE. The process must have no other thread yet.
void take_signals(Signals signals = {});

/// From now on the first signal requests the stop, and the second ends the process at once with the
/// words of `describe_loss`. Until now there was nothing to lose.
void begin_work(std::string (*describe_loss)());

/// `signal` is the cause, or 0 where the work has come to its own end.
void request(int signal = 0);
const std::atomic<bool>& is_requested();
void await_request();

/// The first signal among the causes, or 0.
int cause();
/// Such as "SIGTERM", or "a closed pipe".
std::string cause_text();

/// What this process would lose if it ended now, or be held up by.
struct InFlight {
  std::atomic<std::size_t> frames = 0;
  std::atomic<std::size_t> rejects = 0;
  /// A call has hung and was left behind, so a runtime's exit handlers may wait for ever.
  std::atomic<bool> has_hung_call = false;
};

InFlight& in_flight();
/// For `begin_work`.
std::string describe_in_flight();

/// Ends the process as that signal would have, so that a shell or a supervisor sees why.
[[noreturn]] void die_of(int signal);

}  // namespace foveal::stop
