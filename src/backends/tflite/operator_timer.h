#pragma once

#include "backends/backend.h"
#include "backends/tflite/c_api.h"
#include "core/stopwatch.h"

namespace foveal::tflite {

/// Notes each operator that an interpreter runs, and must outlive it. Nothing leaves the process,
/// although TFLite calls this interface telemetry.
class OperatorTimer {
 public:
  OperatorTimer() = default;
  OperatorTimer(const OperatorTimer&) = delete;
  OperatorTimer& operator=(const OperatorTimer&) = delete;
  ~OperatorTimer() = default;

  [[nodiscard]] c::Profiler* profiler() { return &profiler_; }
  [[nodiscard]] const std::vector<PlacedNode>& nodes() const { return nodes_; }

 private:
  static OperatorTimer& of(c::Profiler* profiler) {
    return *static_cast<OperatorTimer*>(profiler->data);
  }

  static std::uint32_t begin(c::Profiler* profiler, const char* type, std::int64_t /*node*/,
                             std::int64_t /*subgraph*/) {
    of(profiler).nodes_.push_back({.type = type});
    of(profiler).running_.emplace_back();
    return of(profiler).nodes_.size() - 1;
  }

  /// An operator that held others, as a delegate or a loop does, would count their time again.
  static void end(c::Profiler* profiler, std::uint32_t handle) {
    OperatorTimer& self = of(profiler);
    if (handle + 1 == self.nodes_.size()) {
      self.nodes_.back().microseconds = self.running_.back().lap() * 1e3;
    } else {
      self.nodes_.erase(self.nodes_.begin() + handle);
    }
    self.running_.pop_back();
  }

  static void timed(c::Profiler* profiler, const char* type, std::uint64_t microseconds,
                    std::int64_t /*node*/, std::int64_t /*subgraph*/) {
    of(profiler).nodes_.push_back({.type = type, .microseconds = microseconds});
  }

  static constexpr auto kIgnore = [](auto...) {};

  c::Profiler profiler_{this, kIgnore, kIgnore, kIgnore, begin, end, timed};
  std::vector<PlacedNode> nodes_;
  std::vector<Stopwatch> running_;
};

}  // namespace foveal::tflite
