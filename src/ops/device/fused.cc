#include "ops/device/fused.h"

#include <algorithm>

#include "core/memory.h"

namespace foveal::ops::device {
namespace {

bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f16; }

kernels::Blend blend_of(const PixelPlan& plan) {
  if (plan.resize.is_unrounded || is_float(plan.frame.dtype)) {
    return kernels::kUnrounded;
  }
  switch (plan.resize.arithmetic) {
    case Arithmetic::pick: return kernels::kPick;
    case Arithmetic::linear: return kernels::kLinear;
    case Arithmetic::pillow: return kernels::kPillow;
    case Arithmetic::area: return kernels::kArea;
    case Arithmetic::box_mean: break;
  }
  return kernels::kBoxMean;
}

kernels::Reader reader_of(const PixelPlan& plan) {
  const PixelFormat format = plan.frame.format;
  if (is_yuv(format)) {
    return kernels::kReadYuv;
  }
  if (channel_count(format) == 1) {
    return is_bayer(format) ? kernels::kReadBayer : kernels::kReadGray;
  }
  const bool keeps_alpha = channel_count(format) == 4 && channel_count(plan.color.to) == 4;
  return keeps_alpha ? kernels::kReadRgba : kernels::kReadRgb;
}

kernels::Frame frame_of(const PixelPlan& plan) {
  const ImageSpec& spec = plan.frame;
  const YuvToRgb yuv(spec.matrix, spec.range);
  const bool cuts_depth = spec.dtype == DType::u16 && !plan.color.keep_depth;
  const bool to_gray = plan.color.to == PixelFormat::gray && spec.format != PixelFormat::gray;
  const GrayWeights gray = to_gray ? plan.color.gray : GrayWeights{};
  const auto mosaic = [](int length, int origin, bool is_mirrored, int red) {
    return is_mirrored ? kernels::Mosaic{origin - length + 2, origin - 1, (red ^ origin) & 1}
                       : kernels::Mosaic{1 - origin, length - 2 - origin, (red ^ origin) & 1};
  };
  const Orientation& turn = plan.orientation;
  const auto [red_x, red_y] = red_site(spec.format);
  const kernels::Mosaic across = mosaic(spec.width, turn.frame_x(0), turn.mirror_x, red_x);
  const kernels::Mosaic down = mosaic(spec.height, turn.frame_y(0), turn.mirror_y, red_y);
  return {.mosaic_x = turn.transposed ? down : across,
          .mosaic_y = turn.transposed ? across : down,
          .reader = reader_of(plan),
          .black = yuv.black,
          .luma = yuv.luma,
          .red_v = yuv.red_v,
          .green_u = yuv.green_u,
          .green_v = yuv.green_v,
          .blue_u = yuv.blue_u,
          .shift = cuts_depth ? spec.bits - 8 : 0,
          .most = plan.color.keep_depth ? UINT16_MAX : UINT8_MAX,
          .gray_red = gray.red,
          .gray_green = gray.green,
          .gray_blue = gray.blue};
}

/// The same samples, counted along the upright picture's axes.
kernels::Site upright(kernels::Site site, const Orientation& turn) {
  const auto start_at = [&](kernels::Spacing& axis, int origin, bool is_mirrored) {
    site.start += std::int64_t{origin >> axis.shift} * axis.step;
    axis.phase = (is_mirrored ? ~origin : origin) & ((1 << axis.shift) - 1);
    axis.step = is_mirrored ? -axis.step : axis.step;
  };
  start_at(site.x, turn.frame_x(0), turn.mirror_x);
  start_at(site.y, turn.frame_y(0), turn.mirror_y);
  if (turn.transposed) {
    std::swap(site.x, site.y);
  }
  return site;
}

/// Neighbouring work items then read neighbouring weights.
template <class Weight>
int add_transposed(Submission& submission, const Taps& taps, const AlignedVector<Weight>& weights) {
  int offset = 0;
  auto to = submission.table<Weight>(weights.size(), offset).begin();
  for (int tap = 0; tap < taps.count; ++tap) {
    for (int output = 0; output < taps.outputs(); ++output) {
      *to++ = weights[taps.at(output, tap)];
    }
  }
  return offset;
}

kernels::Axis axis_of(Submission& submission, const Taps& taps, int blend) {
  return {.first = submission.table<int>(taps.first),
          .weights = blend >= kernels::kArea ? add_transposed(submission, taps, taps.weights)
                                             : add_transposed(submission, taps, taps.fixed),
          .taps = taps.count,
          .outputs = taps.outputs(),
          .last_index = taps.source_length - 1};
}

/// A job that lacks its table of elements too.
kernels::Fused resizing_job(Submission& submission, const PixelPlan& plan) {
  const ResizePlan& resize = plan.resize;
  const int blend = blend_of(plan);
  const bool down_first = blend == kernels::kUnrounded || resize.y_first;
  const Taps& second = down_first ? resize.x : resize.y;
  const int lines = second.highest_index() - second.lowest_index() + 1;
  return {.frame = frame_of(plan),
          .between = {.width = down_first ? lines : resize.x.outputs(),
                      .height = down_first ? resize.y.outputs() : lines},
          .first_line = second.lowest_index(),
          .down_first = static_cast<int>(down_first),
          .blend = blend,
          .x = axis_of(submission, resize.x, blend),
          .y = axis_of(submission, resize.y, blend),
          .gain = resize.gain()};
}

}  // namespace

Rect window_of(const PixelPlan& plan) {
  const auto& [frame, orientation, color, resize] = plan;
  const auto [x1, y1] = orientation.to_frame(resize.x.lowest_index(), resize.y.lowest_index());
  const auto [x2, y2] = orientation.to_frame(resize.x.highest_index(), resize.y.highest_index());
  // An outermost Bayer pixel reads the neighbours of the one beside it.
  const int margin = is_bayer(frame.format) ? 2 : 0;
  const int left = std::max(std::min(x1, x2) - margin, 0) / 2 * 2;
  const int top = std::max(std::min(y1, y2) - margin, 0) / 2 * 2;
  const int right = std::min(round_up(std::max(x1, x2) + 1 + margin, 2), frame.width);
  const int bottom = std::min(round_up(std::max(y1, y2) + 1 + margin, 2), frame.height);
  return {left, top, right - left, bottom - top};
}

kernels::Fused fused_job(Submission& submission, const Plan& plan) {
  const PreprocessOptions& options = plan.options;
  kernels::Fused job = resizing_job(submission, plan.pixels);
  job.left = plan.content.x;
  job.top = plan.content.y;
  job.divisor = options.divisor;
  job.normalizes = 1;
  const std::span elements = submission.table<std::uint32_t>(3 * 256, job.elements);
  for (std::size_t colour = 0; colour < 3; ++colour) {
    const std::size_t channel = options.channels == Channels::bgr ? 2 - colour : colour;
    job.pad[colour] = options.pad[channel];
    job.mean[colour] = options.mean[channel];
    job.deviation[colour] = options.std[channel];
    std::ranges::copy(plan.elements[channel], elements.subspan(256 * colour).begin());
  }
  return job;
}

void complete(Submission& submission, kernels::Fused& job, const Placed& frame,
              const Orientation& orientation, const kernels::Raster& out) {
  job.out = out;
  kernels::Raster& pixels = job.frame.pixels = colours_of(frame);
  kernels::Site first{pixels.start, {pixels.pixel}, {pixels.row}};
  if (is_yuv(frame.format)) {
    first = site_of(frame, 0);
    job.frame.u = upright(site_of(frame, 1), orientation);
    job.frame.v = upright(site_of(frame, 2), orientation);
  }
  first = upright(first, orientation);
  pixels.start = first.start;
  pixels.pixel = first.x.step;
  pixels.row = first.y.step;
  const int width = job.between.width;
  const int height = job.between.height;
  if (job.blend == kernels::kPillow) {
    job.between = raster_of(submission.temporary({PixelFormat::rgba, width, height}));
  } else if (job.blend >= kernels::kArea) {
    // A plane for each channel, so that neighbouring items write neighbouring samples.
    job.between = raster_of(
        submission.temporary({PixelFormat::gray, width, height * out.channels, DType::f32}));
    job.between.height = height;
    job.between.channels = out.channels;
    job.between.channel = std::int64_t{job.between.row} * height;
    job.between.alpha = 3 * job.between.channel;
  }
}

void launch_fused(Submission& submission, std::span<const kernels::Fused> jobs, Space in,
                  Space out) {
  const int table = submission.table(jobs);
  // For the jobs whose blend is from `first` to `last`, if there are any.
  const auto launch = [&](KernelId kernel, int first, int last,
                          kernels::Raster kernels::Fused::* made, int rows_per_item) {
    Size items;
    for (const kernels::Fused& job : jobs) {
      if (job.blend >= first && job.blend <= last) {
        items = {std::max(items.width, (job.*made).width),
                 std::max(items.height, divide_up((job.*made).height, rows_per_item))};
      }
    }
    if (items != Size{}) {
      submission.launch(kernel, {items.width, items.height, static_cast<int>(jobs.size())}, in, out,
                        table);
    }
  };
  using namespace kernels;
  launch(KernelId::blend_bytes, kPillow, kPillow, &Fused::between, kBlendedRows);
  launch(KernelId::blend_floats, kArea, kUnrounded, &Fused::between, 1);
  launch(KernelId::place_picked, kPick, kPick, &Fused::out, kPickedRows);
  launch(KernelId::place_linear, kLinear, kLinear, &Fused::out, kLinearRows);
  launch(KernelId::place_blended, kPillow, kBoxMean, &Fused::out, kFinishedRows);
  launch(KernelId::place_floats, kUnrounded, kUnrounded, &Fused::out, 1);
}

void transform(Submission& submission, const PixelPlan& plan, const Placed& in, const Placed& out) {
  kernels::Fused job = resizing_job(submission, plan);
  std::ranges::generate(submission.table<int>(3 * 256, job.elements),
                        [level = 0]() mutable { return level++ % 256; });
  complete(submission, job, in, plan.orientation, colours_of(out));
  launch_fused(submission, {&job, 1}, in.space, out.space);
}

}  // namespace foveal::ops::device
