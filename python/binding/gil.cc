#include "gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "core/stop.h"
#include "core/stopwatch.h"

namespace foveal::python {
namespace {

using namespace std::chrono_literals;

/// Threads that are in a call without the GIL.
std::atomic<int> working = 0;
/// The only one that may still return, once there is one.
std::atomic<std::thread::id> exiting_thread;

bool is_detained() {
  const std::thread::id exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

[[noreturn]] void sleep_for_good() {
  for (;;) {
    pause();
  }
}

void stop_here_if_detained() {
  if (is_detained()) {
    --working;
    sleep_for_good();
  }
}

/// A runtime's exit handlers would free what a call is using, or wait for it.
void skip_exit_handlers() {
  on_exit(
      [](int status, void*) {
        std::fflush(nullptr);
        std::_Exit(status);
      },
      nullptr);
}

}  // namespace

GilReleased::GilReleased() {
  [[maybe_unused]] static const int is_registered =
      pthread_atfork(nullptr, nullptr, [] { working = 0; });
  ++working;
  state_ = PyEval_SaveThread();
  stop_here_if_detained();
}

GilReleased::~GilReleased() {
  stop_here_if_detained();
  PyEval_RestoreThread(state_);
  --working;
}

GilHeld::GilHeld() {
  // It stays among the working, since the threads that it has started are.
  if (is_detained()) {
    sleep_for_good();
  }
  state_ = PyGILState_Ensure();
}

void detain_other_threads() {
  constexpr auto kPatience = 2s;
  exiting_thread = std::this_thread::get_id();
  const bool has_others =
      PyThreadState_Next(PyInterpreterState_ThreadHead(PyInterpreterState_Get())) != nullptr;
  PyThreadState* state = PyEval_SaveThread();
  const Clock::time_point end = Clock::now() + kPatience;
  while (working > 0 && Clock::now() < end) {
    std::this_thread::sleep_for(1ms);
  }
  // One that was converting an argument or a result needs the GIL to get out, or to be detained.
  std::this_thread::sleep_for(has_others ? 20ms : 0ms);
  PyEval_RestoreThread(state);
  if (working > 0 || stop::in_flight().has_hung_call) {
    Py_AtExit(skip_exit_handlers);
  }
}

}  // namespace foveal::python
