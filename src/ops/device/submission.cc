#include "ops/device/submission.h"

#include <algorithm>
#include <climits>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"
#include "ops/color_plan.h"

namespace foveal::ops::device {

int sample_type(DType dtype) {
  switch (dtype) {
    case DType::i16: return kernels::kI16;
    case DType::u16: return kernels::kU16;
    case DType::f16: return kernels::kF16;
    case DType::f32: return kernels::kF32;
    default: return kernels::kU8;
  }
}

int row_step(std::int64_t stride) {
  require(std::abs(stride) <= INT_MAX, "on a GPU, an image's rows must be less than 2 GB apart");
  return static_cast<int>(stride);
}

kernels::Raster raster_of(const Placed& image) {
  const auto sample = static_cast<int>(size_of(image.dtype));
  const int channels = channel_count(image.format);
  return {.start = image.planes[0].start,
          .channel = sample,
          .alpha = 3 * sample,
          .row = row_step(image.planes[0].stride),
          .pixel = channels * sample,
          .type = sample_type(image.dtype),
          .width = image.width,
          .height = image.height,
          .channels = channels};
}

kernels::Raster colours_of(const Placed& image) {
  kernels::Raster raster = raster_of(image);
  if (starts_with_blue(image.format)) {
    raster.start += 2 * raster.channel;
    raster.alpha = raster.channel;
    raster.channel = -raster.channel;
  }
  return raster;
}

kernels::Site site_of(const Placed& image, std::size_t index) {
  const SampleSite site = yuv_sites(image.format)[index];
  const auto [start, stride] = image.planes[site.plane];
  return {start + site.offset, {site.step, site.x_shift}, {row_step(stride), site.y_shift}};
}

std::size_t Submission::Region::reserve(std::size_t bytes) {
  constexpr std::size_t kAlignment = 256;
  return std::exchange(size, size + round_up(bytes, kAlignment));
}

void Submission::Region::allocate(Queue& queue) {
  if (buffer == nullptr || size > capacity) {
    buffer.reset();
    // With some room to spare, frames of slowly growing sizes do not each allocate.
    const std::size_t wanted = std::max<std::size_t>(size + size / 8, 1 << 12);
    buffer = queue.allocate(wanted);
    capacity = wanted;
  }
}

void Submission::begin() {
  for (Region& each : regions_) {
    each.base = nullptr;
    each.borrowed_end = 0;
    each.staged.clear();
    each.size = 0;
  }
  tables_.clear();
  launches_.clear();
}

Placed::Plane Submission::add_rows(Space space, Rows rows, Memory memory) {
  Region& to = region(space);
  const bool in_place = queue_.reaches(memory);
  require(in_place ? to.staged.empty() : to.base == nullptr,
          "the images of one call must all be in CUDA memory, or none of them");
  if (in_place) {
    const auto start = reinterpret_cast<std::uintptr_t>(rows.data);
    const std::size_t size = rows.stride * (rows.count - 1) + rows.bytes;
    if (start < to.borrowed_start || start + size > to.borrowed_end) {
      to.borrowed_end = start + queue_.borrow(rows.data, size);
      to.borrowed_start = start;
    }
    to.base = to.base != nullptr ? to.base : rows.data;
    return {reinterpret_cast<std::intptr_t>(rows.data) - reinterpret_cast<std::intptr_t>(to.base),
            rows.stride};
  }
  rows.offset = to.reserve(rows.bytes * rows.count);
  to.staged.push_back(rows);
  return {static_cast<std::int64_t>(rows.offset), static_cast<std::int64_t>(rows.bytes)};
}

Placed Submission::input(const ImageView& image, Rect window) {
  const ImageSpec before{image.format, window.x, window.y, image.dtype};
  const ImageSpec inside{image.format, window.width, window.height, image.dtype};
  Placed placed{image, Space::inputs};
  for (std::size_t i = 0; i < plane_count(image.format); ++i) {
    const int top = row_count(before, i);
    const auto left = static_cast<std::int64_t>(row_bytes(before, i));
    // Inputs are only read.
    auto* const first = const_cast<std::uint8_t*>(image.row(top, i)) + left;
    const auto [start, stride] = add_rows(
        Space::inputs, {first, image.planes[i].stride, row_bytes(inside, i), row_count(inside, i)},
        image.memory);
    placed.planes[i] = {start - top * stride - left, stride};
  }
  return placed;
}

Placed Submission::output(const MutableImageView& image) {
  Placed placed{image, Space::outputs};
  for (std::size_t i = 0; i < plane_count(image.format); ++i) {
    placed.planes[i] = output(image.planes[i].data, image.planes[i].stride, row_bytes(image, i),
                              row_count(image, i), image.memory);
  }
  return placed;
}

Placed::Plane Submission::output(std::uint8_t* data, std::ptrdiff_t stride, std::size_t bytes,
                                 int rows, Memory memory) {
  return add_rows(Space::outputs, {data, stride, bytes, rows}, memory);
}

Placed Submission::temporary(const ImageSpec& spec) {
  const std::size_t stride = row_bytes(spec);
  const std::size_t start = region(Space::scratch).reserve(stride * spec.height);
  return {spec,
          Space::scratch,
          {{{static_cast<std::int64_t>(start), static_cast<std::int64_t>(stride)}}}};
}

int Submission::grow_tables(std::size_t bytes) {
  const std::size_t offset = tables_.size();
  require(offset + bytes < INT_MAX, "this is too large for {}: its tables take over 2 GB",
          name(queue_.device()));
  tables_.resize(offset + round_up<std::size_t>(bytes, 16));
  return static_cast<int>(offset);
}

void Submission::launch(KernelId kernel, std::array<int, 3> items, Space in, Space out, int jobs) {
  launches_.push_back({kernel, items, in, out, jobs});
}

void Submission::upload() {
  Region& inputs = region(Space::inputs);
  const bool has_new_tables = tables_ != sent_tables_;
  const auto must_grow = [](const Region& each) { return each.size > each.capacity; };
  if (has_new_tables || !inputs.staged.empty() || std::ranges::any_of(regions_, must_grow)) {
    queue_.finish();
  }
  for (Region& each : regions_) {
    each.allocate(queue_);
  }
  if (has_new_tables) {
    sent_tables_.clear();
    table_region_.size = tables_.size();
    table_region_.allocate(queue_);
    std::ranges::copy(tables_, table_region_.buffer->open_to_write(tables_.size()));
    table_region_.buffer->close();
    sent_tables_ = tables_;
  }
  if (!inputs.staged.empty()) {
    std::uint8_t* const to = inputs.buffer->open_to_write(inputs.size);
    for (const auto& [data, stride, bytes, count, offset] : inputs.staged) {
      for (int y = 0; y < count; ++y) {
        std::memcpy(to + offset + y * bytes, data + y * stride, bytes);
      }
    }
    inputs.buffer->close();
  }
}

void Submission::download() {
  Region& outputs = region(Space::outputs);
  const std::uint8_t* const from = outputs.buffer->open_to_read(outputs.size);
  for (const auto& [data, stride, bytes, count, offset] : outputs.staged) {
    for (int y = 0; y < count; ++y) {
      std::memcpy(data + y * stride, from + offset + y * bytes, bytes);
    }
  }
  outputs.buffer->close();
}

DeviceTimes Submission::submit(Stopwatch& stopwatch, bool waits) {
  const bool downloads = !region(Space::outputs).staged.empty();
  const auto lap = [&](std::string_view stage) {
    if (waits || downloads) {
      queue_.finish();
    }
    return stopwatch.lap(stage);
  };
  DeviceTimes times;
  upload();
  if (!region(Space::inputs).staged.empty()) {
    times.upload = lap("upload");
  }
  for (const auto& [kernel, items, in, out, jobs] : launches_) {
    queue_.launch({kernel, items, region(in).handle(), region(out).handle(),
                   region(Space::scratch).handle(), table_region_.handle(), jobs});
  }
  times.kernel = lap("kernel");
  if (downloads) {
    download();
    times.download = stopwatch.lap("download");
  }
  return times;
}

}  // namespace foveal::ops::device
