#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "core/stopwatch.h"
#include "sensors/readings.h"

namespace foveal::sensors {

struct Options {
  /// Where /sys and /proc are. Empty: $FOVEAL_SENSOR_ROOT, or else this box's own.
  std::filesystem::path root;
  bool loads_nvml = true;
  bool runs_tools = true;
  /// How long a source is waited for, from when it was asked.
  double patience_ms = 10e3;
};

/// Asks each source on a thread of its own, so that one which hangs holds up neither the others nor
/// the caller, and is not asked again meanwhile. Any thread may call it.
class Monitor {
 public:
  /// Notes the kernel's counters, from which the first CPU load is taken. It starts nothing.
  explicit Monitor(const Options& options = {});

  /// Asks the sources that have not answered within the last second.
  void ask();
  /// Waits until `end` at most, and returns whether there is nothing left to wait for.
  bool wait(Clock::time_point end = Clock::time_point::max());
  /// A source that is late gives its previous answer if that is recent, and otherwise a gap.
  [[nodiscard]] Readings latest() const;

  Readings read() {
    ask();
    wait();
    return latest();
  }

 private:
  struct Inquiry;

  double patience_ms_;
  /// A thread that hangs keeps its own alive.
  std::vector<std::shared_ptr<Inquiry>> inquiries_;
};

}  // namespace foveal::sensors
