#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "line/health/camera_watch.h"
#include "station/pictures.h"

namespace foveal::station {

/// Looks at one camera's frames once they have their verdicts, for its alarms and for the page.
class Monitor {
 public:
  /// For any thread, as are all but `see`. `region` is what the recipe inspects.
  void expect(const std::optional<health::Baseline>& baseline, Rect region);

  /// For one thread. A result that `is_in_doubt` says nothing of the parts.
  void see(Sight sight, bool is_in_doubt);

  [[nodiscard]] std::vector<health::Alarm> alarms() const;
  [[nodiscard]] Preview& preview() { return preview_; }
  [[nodiscard]] const Preview& preview() const { return preview_; }

 private:
  mutable std::mutex mutex_;
  health::CameraWatch watch_;
  /// Set until the gauge has taken it.
  std::optional<Rect> new_region_;
  health::Gauge gauge_;
  Preview preview_;
};

}  // namespace foveal::station
