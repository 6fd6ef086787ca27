#pragma once

// Python ends a daemon thread that asks for the GIL during finalisation with pthread_exit, which
// aborts a process in C++ frames. So at exit, such a thread stays where it is in Foveal.

#include <nanobind/nanobind.h>

namespace foveal::python {

class GilReleased {
 public:
  GilReleased();
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased();

 private:
  PyThreadState* state_;
};

/// For a call back into Python from work that runs under a GilReleased.
class GilHeld {
 public:
  GilHeld();
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// For after the last `atexit` handler. From now on, no other thread returns from Foveal.
void detain_other_threads();

}  // namespace foveal::python
