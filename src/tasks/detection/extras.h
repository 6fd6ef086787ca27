#pragma once

// Key points, an angle or a mask, whichever form of output their boxes come in.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>
#include "foveal/ops.h"
#include "tasks/decode_context.h"

namespace foveal {

/// The cell of a split head that some values are from.
struct HeadCell {
  float column;
  float row;
  float stride;
  /// Whether the head gives distances as bins. YOLO26 does not, and codes its extras otherwise.
  bool has_bins;
  /// Whether the graph has done all that is not linear to the values.
  bool is_activated;
};

/// A frame's boxes above the threshold, in the input's pixels.
struct Candidates {
  std::span<const Box> boxes;
  std::span<const float> scores;
  /// Empty if boxes of any class suppress each other.
  std::span<const int> classes;
  /// The extra values of one, by its index. They hold until the next call.
  std::function<std::span<const float>(int)> values_of;
};

/// A box that suppression has kept.
struct KeptBox {
  /// In the input's pixels.
  Box box;
  /// Its place in the model's output.
  std::int64_t row;
  std::span<const float> values;
  /// The input's pixels in one of the model's units, across and down.
  std::array<float, 2> unit;
  const Geometry& geometry;
};

/// Reads what a detector gives for a box besides its class and its score, for one thread. This
/// base reads nothing.
class Extras {
 public:
  Extras() = default;
  Extras(const Extras&) = delete;
  Extras& operator=(const Extras&) = delete;
  virtual ~Extras() = default;

  /// Takes a frame's outputs, which stay valid until the last `describe`.
  virtual void load(std::span<const TensorView> /*outputs*/) {}
  /// Makes of a split head's values and box what a whole head would have given.
  virtual void decode_cell(const HeadCell& /*cell*/, std::span<float> /*values*/,
                           Box& /*box*/) const {}
  /// The indices of those to keep, best first.
  [[nodiscard]] virtual std::vector<int> suppress(const Candidates& all, float iou,
                                                  int most) const {
    return ops::nms(all.boxes, all.scores, iou, all.classes, most);
  }
  /// Adds attributes to a detection whose box is in the frame already.
  virtual void describe(const KeptBox& /*kept*/, Detection& /*detection*/) {}
};

/// What a task has settled about its extras.
struct ExtrasPlan {
  /// The values at the end of each box's row.
  std::int64_t values = 0;
  std::function<std::unique_ptr<Extras>(const DecodeContext&)> make = [](const DecodeContext&) {
    return std::make_unique<Extras>();
  };
};

/// For extras that are made from the context and these further arguments.
template <class Made, class... Arguments>
ExtrasPlan extras_of(std::int64_t values, const Arguments&... arguments) {
  return {values, [=](const DecodeContext& context) {
            return std::make_unique<Made>(context, arguments...);
          }};
}

}  // namespace foveal
