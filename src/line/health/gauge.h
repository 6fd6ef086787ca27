#pragma once

#include <cstddef>
#include <optional>

#include "foveal/preprocess.h"
#include "foveal/result.h"

namespace foveal::health {

/// What one frame tells of its camera.
struct Look {
  /// The mean grey level, from 0 to 255.
  double brightness = 0;
  /// The strongest steps between neighbours over the picture's contrast, in the direction where
  /// that is less. Dimming leaves it as it is, and noise hardly adds to it.
  double sharpness = 0;
  /// Equal for equal frames.
  std::size_t fingerprint = 0;
};

/// Measures frames of any format on a small grey copy. One thread at a time may use it.
class Gauge {
 public:
  /// An empty region is the whole frame.
  explicit Gauge(Rect region = {}) : region_(region) {}

  Look measure(const ImageView& frame);

 private:
  Preprocessor& plan_for(Size frame);

  Rect region_;
  Size frame_;
  Size small_;
  std::optional<Preprocessor> shrink_;
};

/// The one score that sums up a result: the anomaly's, or the best class's, box's or text's.
double score_of(const Result& result);

}  // namespace foveal::health
