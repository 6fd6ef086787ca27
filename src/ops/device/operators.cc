#include "ops/device/operators.h"

#include <algorithm>
#include <list>

#include "core/lru_cache.h"
#include "core/memory.h"
#include "foveal/error.h"
#include "ops/device/fused.h"
#include "ops/sample/elements.h"

namespace foveal::ops::device {
namespace {

struct OwnQueue {
  explicit OwnQueue(Device chosen)
      : device(chosen), queue(open_queue(chosen)), submission(*queue) {}

  Device device;
  std::unique_ptr<Queue> queue;
  Submission submission;
};

struct ResizeTables {
  struct Key {
    Resize mode;
    Size from;
    Size to;

    bool operator==(const Key&) const = default;
  };

  explicit ResizeTables(const Key& key)
      : plan{.orientation = Orientation({0, 0, key.from.width, key.from.height}),
             .resize =
                 plan_resize(key.mode, key.from, key.to, {0, 0, key.to.width, key.to.height})} {}

  PixelPlan plan;
};

/// A plane's bytes as a grey image.
Placed as_gray(const Placed& image, std::size_t plane) {
  return {{PixelFormat::gray, static_cast<int>(row_bytes(image, plane)), row_count(image, plane)},
          image.space,
          {image.planes[plane]}};
}

void copy_luma(const Call& call) {
  const kernels::Site luma = site_of(call.in, 0);
  kernels::Recolor job{raster_of(call.out), raster_of(call.out), 0, 0};
  job.in.start = luma.start;
  job.in.row = luma.y.step;
  job.in.pixel = luma.x.step;
  call.submission.launch(KernelId::recolor, call.out.size(), call.in.space, call.out.space, job);
}

void encode_yuv(const Call& call) {
  const auto& [submission, in, out] = call;
  kernels::EncodeYuv job{.in = colours_of(in)};
  const std::array matrix = rgb_to_yuv(out.matrix, out.range);
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    job.sites[i] = site_of(out, i);
    const auto [red, green, blue, bias] = matrix[i];
    std::ranges::copy(std::array{red, green, blue, bias}, std::begin(job.weights[i]));
  }
  submission.launch(KernelId::encode_yuv, in.size(), in.space, out.space, job);
}

kernels::Warp warp_job(const Call& call, const Sampling& sampling) {
  return {.in = raster_of(call.in),
          .out = raster_of(call.out),
          .beyond = beyond_of(sampling.border, call.in.dtype),
          .linear = static_cast<int>(sampling.interpolation == Interpolation::linear),
          .starts = -1};
}

}  // namespace

kernels::Beyond beyond_of(const Border& border, DType dtype) {
  kernels::Beyond beyond{};
  beyond.kind = border.mode == BorderMode::replicate ? kernels::kReplicate : kernels::kReflect;
  if (border.mode == BorderMode::constant) {
    beyond.kind = kernels::kConstant;
    std::ranges::transform(border.value, std::begin(beyond.value), [&](float value) {
      alignas(float) std::array<std::uint8_t, sizeof(float)> sample{};
      write_float(value, dtype, sample.data());
      return dtype == DType::u8 ? static_cast<float>(sample[0]) : read_float(sample.data(), dtype);
    });
  }
  return beyond;
}

void run(Device device, const ImageView& in, const MutableImageView& out,
         const std::function<void(const Call&)>& add) {
  thread_local std::list<OwnQueue> queues;
  auto own = std::ranges::find(queues, device, &OwnQueue::device);
  if (own == queues.end()) {
    own = queues.emplace(own, device);
  }
  Submission& submission = own->submission;
  submission.begin();
  add({submission, submission.input(in), submission.output(out)});
  Stopwatch unused;
  try {
    submission.submit(unused);
  } catch (const Error&) {
    // A new queue may find the device again.
    queues.erase(own);
    throw;
  }
}

void resize(const Call& call, Resize mode) {
  thread_local LruCache<ResizeTables, 8> tables;
  PixelPlan& plan = tables.get({mode, call.in.size(), call.out.size()}).plan;
  plan.frame = call.in;
  plan.color = {call.out.format};
  transform(call.submission, plan, call.in, call.out);
}

void cvt_color(const Call& call) {
  const auto& [submission, in, out] = call;
  switch (plan_conversion(in, out)) {
    case Conversion::copy:
      for (std::size_t plane = 0; plane < plane_count(in.format); ++plane) {
        resize({submission, as_gray(in, plane), as_gray(out, plane)}, Resize::opencv_nearest);
      }
      return;
    case Conversion::luma: return copy_luma(call);
    case Conversion::read: return resize(call, Resize::opencv_nearest);
    case Conversion::encode_yuv: return encode_yuv(call);
    case Conversion::recolor: break;
  }
  submission.launch(KernelId::recolor, in.size(), in.space, out.space,
                    kernels::Recolor{colours_of(in), colours_of(out),
                                     static_cast<int>(in.format == PixelFormat::hsv),
                                     static_cast<int>(out.format == PixelFormat::hsv)});
}

void warp(const Call& call, const Projection& projection, const Sampling& sampling) {
  static_assert(kernels::kRunLength == Projection::kRun);
  const auto& [submission, in, out] = call;
  kernels::Warp job = warp_job(call, sampling);
  job.affine = static_cast<int>(projection.is_affine());
  const std::size_t runs = divide_up(out.width, Projection::kRun);
  auto start = submission.table<float>(3 * runs * out.height, job.starts).begin();
  for (int y = 0; y < out.height; ++y) {
    for (int x = 0; x < out.width; x += Projection::kRun) {
      for (int row = 0; row < 3; ++row) {
        *start++ = projection.at(row, x, y);
      }
    }
  }
  for (int row = 0; row < 3; ++row) {
    job.steps[row] = projection.step(row);
  }
  submission.launch(KernelId::warp, out.size(), in.space, out.space, job);
}

void remap(const Call& call, const ImageView& map_x, const ImageView& map_y,
           const Sampling& sampling) {
  kernels::Warp job = warp_job(call, sampling);
  job.map_x = raster_of(call.submission.input(map_x));
  job.map_y = raster_of(call.submission.input(map_y));
  call.submission.launch(KernelId::warp, call.out.size(), call.in.space, call.out.space, job);
}

}  // namespace foveal::ops::device
