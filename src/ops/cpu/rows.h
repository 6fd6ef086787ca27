#pragma once

// The CPU's preprocessor is a chain of row sources. Each pulls rows from the one before it, and
// holds only the few that its taps span, so that a frame is read once and stays in the cache:
//
//   frame -> reader -> resizer -> writer -> tensor
//
// A reader knows a pixel format. It is given a list of columns, and converts only those, to one
// plane for each channel. Everything after it works on planes and knows no format.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "foveal/image.h"
#include "ops/cpu/scratch.h"
#include "ops/pixel_plan.h"

namespace foveal::ops {

/// One row of each channel, in `Lines`. A channel that keeps 16 bits takes two: the low bytes, then
/// the high ones.
using Planes = std::array<std::uint8_t*, 6>;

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

  static void* operator new(std::size_t size) { return TableArena::allocate(size); }
  static void operator delete(void* memory) { TableArena::release(memory); }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int planes() const { return planes_; }

  /// Forgets all rows. `frame` must live until the last `read`.
  virtual void start(const ImageView& frame) = 0;
  /// Writes row `y`, and anything at all up to the end of its last chunk. Readers take rows in
  /// any order; for all others, `y` never decreases after a `start`.
  virtual void read(int y, const Planes& out) = 0;
  /// A hint for the next `read`: row `y` follows it. Without one, the row below does.
  virtual void expect(int /*y*/) {}

 private:
  int width_;
  int planes_;
};

using RowSourcePtr = std::unique_ptr<RowSource>;

/// A row source that makes its rows from the frame's.
class FrameReader : public RowSource {
 public:
  using RowSource::RowSource;

  void start(const ImageView& frame) final {
    frame_ = &frame;
    forget();
  }

  void expect(int y) final { expected_ = y; }

 protected:
  /// The row to prefetch while reading row `y`. The CPU's own prefetcher starts anew at each page
  /// and at each skipped row, and waiting for it would take most of a reader's time.
  int row_after(int y) {
    return std::clamp(std::exchange(expected_, {}).value_or(y + 1), 0, frame_->height - 1);
  }

  [[nodiscard]] const ImageView& frame() const { return *frame_; }

 private:
  virtual void forget() {}

  const ImageView* frame_ = nullptr;
  std::optional<int> expected_;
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

/// Reads these columns of a frame's rows, in this order. A grey frame gives one channel.
RowSourcePtr make_reader(const ImageSpec& frame, const ColorPlan& color,
                         std::span<const int> columns);

/// Reads the columns from `x.lowest_index()` to `x.highest_index()` of the upright picture.
RowSourcePtr make_span_reader(const PixelPlan& plan);

/// Gives the rows of the resized picture. `pixels` must outlive it.
RowSourcePtr make_resizer(const PixelPlan& pixels);

}  // namespace foveal::ops
