#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "core/stopwatch.h"
#include "foveal/image.h"
#include "ops/device/kernels/jobs.h"
#include "ops/device/queue.h"

namespace foveal::ops::device {

/// The memory that an offset counts from.
enum class Space { inputs, outputs, scratch };

/// An image as the kernels find it.
struct Placed : ImageSpec {
  struct Plane {
    std::int64_t start = 0;
    std::int64_t stride = 0;
  };

  Space space = Space::scratch;
  std::array<Plane, 3> planes{};
};

/// A packed image, or its first plane, with the channels as they are stored.
kernels::Raster raster_of(const Placed& image);
/// The same with red first.
kernels::Raster colours_of(const Placed& image);
/// Where Y, U or V lies.
kernels::Site site_of(const Placed& image, std::size_t index);
int sample_type(DType dtype);
/// A stride as the kernels hold it.
int row_step(std::int64_t stride);

/// Milliseconds. Without waits, each is only the time to queue the work.
struct DeviceTimes {
  double upload = 0;
  double kernel = 0;
  double download = 0;
};

/// Collects one call's images, tables and launches, and then sends them to a queue. Memory that the
/// device reaches is used in place; all other goes through buffers, which only grow.
class Submission {
 public:
  /// `queue` must outlive this.
  explicit Submission(Queue& queue) : queue_(queue) {}

  [[nodiscard]] Queue& queue() const { return queue_; }

  /// Forgets the last call.
  void begin();

  /// Only what lies in `window`, which starts and ends where chroma does, is sent and may be read.
  Placed input(const ImageView& image, Rect window);
  Placed input(const ImageView& image) { return input(image, {0, 0, image.width, image.height}); }
  Placed output(const MutableImageView& image);
  /// Rows of bytes. Such planes of one size lie equally far apart if the caller's do.
  Placed::Plane output(std::uint8_t* data, std::ptrdiff_t stride, std::size_t bytes, int rows,
                       Memory memory);
  /// A packed image.
  Placed temporary(const ImageSpec& spec);

  /// Room for `count` values among the tables, valid until the next is added.
  template <class T>
  std::span<T> table(std::size_t count, int& offset) {
    offset = grow_tables(count * sizeof(T));
    return {reinterpret_cast<T*>(tables_.data() + offset), count};
  }

  /// Adds a copy of `values` to the tables, and returns its offset.
  template <class T>
  int table(std::span<const T> values) {
    const int offset = grow_tables(values.size_bytes());
    std::memcpy(tables_.data() + offset, values.data(), values.size_bytes());
    return offset;
  }

  /// `items[2]` jobs lie at `jobs` in the tables.
  void launch(KernelId kernel, std::array<int, 3> items, Space in, Space out, int jobs);

  template <class Job>
  void launch(KernelId kernel, Size items, Space in, Space out, const Job& job) {
    launch(kernel, {items.width, items.height, 1}, in, out, table(std::span(&job, 1)));
  }

  /// Returns when the outputs are whole, and laps "upload", "kernel" and "download". Unless
  /// `waits`, outputs that are written in place are left to the queue.
  DeviceTimes submit(Stopwatch& stopwatch, bool waits = true);

 private:
  /// Rows of the caller's, and where they are packed in a buffer.
  struct Rows {
    std::uint8_t* data;
    std::ptrdiff_t stride;
    std::size_t bytes;
    int count;
    std::size_t offset;
  };

  struct Region {
    /// Where offsets count from if the caller's memory is used in place.
    std::uint8_t* base = nullptr;
    /// What this call borrowed last. A batch's planes mostly lie in one allocation.
    std::uintptr_t borrowed_start = 0;
    std::uintptr_t borrowed_end = 0;
    std::vector<Rows> staged;
    std::size_t size = 0;
    std::unique_ptr<Buffer> buffer;
    std::size_t capacity = 0;

    std::size_t reserve(std::size_t bytes);
    void allocate(Queue& queue);
    [[nodiscard]] void* handle() const { return base != nullptr ? base : buffer->handle(); }
  };

  struct Pending {
    KernelId kernel;
    std::array<int, 3> items;
    Space in;
    Space out;
    int jobs;
  };

  Region& region(Space space) { return regions_[static_cast<std::size_t>(space)]; }
  Placed::Plane add_rows(Space space, Rows rows, Memory memory);
  int grow_tables(std::size_t bytes);
  void upload();
  void download();

  Queue& queue_;
  std::array<Region, 3> regions_;
  Region table_region_;
  std::vector<std::uint8_t> tables_;
  /// What the device has. A camera's frames all bring the same.
  std::vector<std::uint8_t> sent_tables_;
  std::vector<Pending> launches_;
};

}  // namespace foveal::ops::device
