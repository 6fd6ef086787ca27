#pragma once

#include <array>
#include <bitset>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "line/health/baseline.h"

namespace foveal::health {

struct Alarm {
  /// Each has the bit of its number in the PLC's register. From `model` on, they are no one
  /// camera's.
  enum class Kind {
    offline,
    dark,
    blurred,
    frozen,
    score_drift,
    ng_rate,
    plc,
    model,
    record,
    mqtt,
    rejects
  };

  /// Whether the camera's frames cannot be trusted.
  [[nodiscard]] bool blinds() const {
    return kind == Kind::dark || kind == Kind::blurred || kind == Kind::frozen;
  }

  Kind kind;
  std::string message;
};

inline constexpr std::array kAlarmNames =
    std::to_array<std::string_view>({"offline", "dark", "blurred", "frozen", "score-drift",
                                     "ng-rate", "plc", "model", "record", "mqtt", "rejects"});

inline std::string_view name(Alarm::Kind kind) {
  return kAlarmNames[static_cast<std::size_t>(kind)];
}

/// Holds one camera's latest frames and results against its baseline. With none, it can only tell
/// that the camera is frozen.
class CameraWatch {
 public:
  void set_baseline(const std::optional<Baseline>& baseline) { baseline_ = baseline; }

  void add_frame(const Look& look);
  /// Of a frame that was judged. `score` is `score_of` its result.
  void add_result(bool is_ng, double score);

  [[nodiscard]] std::vector<Alarm> alarms() const;

 private:
  /// It is raised when most of the latest frames fail, and falls when few do.
  struct Vote {
    void add(bool fails);

    std::bitset<16> latest;
    bool is_raised = false;
  };

  std::optional<Baseline> baseline_;
  Look look_;
  Vote dark_;
  Vote blurred_;
  int repeats_ = 0;
  std::deque<bool> verdicts_;
  std::deque<double> scores_;
  /// Each is set while it is out of bounds.
  std::optional<double> drifted_score_;
  std::optional<double> high_rate_;
};

}  // namespace foveal::health
