#pragma once

// The CPU's preprocessor is a chain of row sources. Each pulls rows from the one before it, and
// holds only the few that its taps span, so that a frame is read once and stays in the cache:
//
//   frame -> reader -> resizer -> writer -> tensor
//
// A reader knows a pixel format. It is given a list of columns, and converts only those, to one
// plane for each channel. Everything after it works on planes and knows no format.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "foveal/image.h"
#include "ops/color_plan.h"
#include "ops/cpu/scratch.h"
#include "ops/resize_plan.h"

namespace foveal::ops {

/// One row of each channel, in `Lines`.
using Planes = std::array<std::uint8_t*, 4>;

/// `count` lines from `first` on.
inline Planes planes_of(Lines<std::uint8_t>& lines, int first, int count) {
  Planes planes{};
  for (int i = 0; i < count; ++i) {
    planes[i] = lines[first + i];
  }
  return planes;
}

/// Makes rows for one thread. Neither `start` nor `read` allocates.
class RowSource {
 public:
  RowSource(int width, int planes) : width_(width), planes_(planes) {}
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int planes() const { return planes_; }

  /// Forgets all rows. `frame` must live until the last `read`.
  virtual void start(const ImageView& frame) = 0;
  /// Writes row `y`, and anything at all up to the end of its last chunk. After a `start`, `y`
  /// never decreases.
  virtual void read(int y, const Planes& out) = 0;

 private:
  int width_;
  int planes_;
};

using RowSourcePtr = std::unique_ptr<RowSource>;

/// A row source that makes its rows from the frame's.
class FrameReader : public RowSource {
 public:
  FrameReader(std::span<const int> columns, int planes)
      : RowSource(static_cast<int>(columns.size()), planes) {}

  void start(const ImageView& frame) final { frame_ = &frame; }

 protected:
  [[nodiscard]] const ImageView& frame() const { return *frame_; }

 private:
  const ImageView* frame_ = nullptr;
};

/// A row source that makes its rows from another's.
class RowStage : public RowSource {
 public:
  /// Keeps the input's width and planes, unless given others.
  explicit RowStage(RowSourcePtr input, std::optional<int> width = {},
                    std::optional<int> planes = {})
      : RowSource(width.value_or(input->width()), planes.value_or(input->planes())),
        input_(std::move(input)) {}

  void start(const ImageView& frame) final {
    input_->start(frame);
    forget();
  }

 protected:
  RowSource& input() { return *input_; }

 private:
  virtual void forget() {}

  RowSourcePtr input_;
};

/// Reads these columns of a frame's rows, in this order. A grey frame gives one plane.
RowSourcePtr make_reader(const ImageSpec& frame, const ColorPlan& color,
                         std::span<const int> columns);

/// Resizes the rows of the reader that `open` makes for a list of columns. `plan` must outlive it.
RowSourcePtr make_resizer(const ResizePlan& plan,
                          const std::function<RowSourcePtr(std::span<const int>)>& open);

}  // namespace foveal::ops
