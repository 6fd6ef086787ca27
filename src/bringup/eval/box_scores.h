#pragma once

// COCO's measures of a detector, for one class.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bringup/eval/dataset.h"
#include "foveal/result.h"

namespace foveal::eval {

/// COCO parts them at areas of 32 x 32 and 96 x 96 pixels.
enum Sizes : std::uint8_t { kAnySize, kSmall, kMedium, kLarge, kSizeCount };

/// The IoU thresholds are 0.5, 0.55 and so on to 0.95.
inline constexpr int kOverlapCount = 10;

/// Which boxes a measure looks at.
struct Selection {
  Sizes sizes = kAnySize;
  /// The best so many of each image.
  int most = 100;
  /// One IoU threshold by its index, or else the mean over all.
  std::optional<int> overlap;
};

class BoxScores {
 public:
  /// Only boxes that score above the thresholds count.
  BoxScores(const Thresholds& thresholds, Basis basis) : thresholds_(thresholds), basis_(basis) {}

  /// Takes one image's objects and its boxes, best first, and returns its counts. Equal scores
  /// rank in the order of the images.
  Counts add(std::span<const Object> objects, std::span<const Detection> found);
  /// Must come between the last `add` and the measures.
  void rank();

  /// These have no value where no object is of the size.
  [[nodiscard]] std::optional<double> average_precision(const Selection& selection) const;
  [[nodiscard]] std::optional<double> average_recall(const Selection& selection) const;

 private:
  /// A box is neither right nor wrong on a crowd, or where only other sizes are judged.
  enum class Mark : std::uint8_t { wrong, right, neither };

  struct Marked {
    float score = 0;
    /// Among the boxes of its image.
    int place = 0;
    std::array<std::array<Mark, kOverlapCount>, kSizeCount> marks{};
  };

  /// The precision just after each box that is right, in the order of their scores.
  using Curve = std::vector<double>;
  using Measure = double (*)(Curve& curve, std::size_t objects);

  [[nodiscard]] std::optional<double> average(const Selection& selection, Measure measure) const;

  Thresholds thresholds_;
  Basis basis_;
  std::array<std::size_t, kSizeCount> objects_{};
  std::vector<Marked> boxes_;
};

}  // namespace foveal::eval
