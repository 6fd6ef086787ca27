#include "ops/device/preprocessor.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "ops/device/fused.h"
#include "ops/device/operators.h"
#include "ops/fit.h"
#include "ops/steps.h"

namespace foveal::ops::device {
namespace {

void apply(const Step& step, const Call& call) {
  const Element element = element_of(step);
  switch (step.op) {
    case Step::Op::warp: return warp(call, invert("warp", step.matrix), {});
    case Step::Op::gaussian_blur: {
      Arena arena;
      const Weights weights = gaussian_weights(arena, DType::u8, step.size.width, step.sigma);
      const auto side = static_cast<int>(weights.across.size());
      return convolve(call, {side, side}, {}, weights);
    }
    case Step::Op::box_blur: return box_blur(call, step.size, {});
    case Step::Op::erode: return morph(call, Morph::erode, element);
    case Step::Op::dilate: return morph(call, Morph::dilate, element);
    case Step::Op::open: return morph(call, Morph::open, element);
    case Step::Op::close: return morph(call, Morph::close, element);
    default: return morph(call, Morph::gradient, element);
  }
}

}  // namespace

void require_kernels(const PreprocessOptions& options) {
  for (const Step& step : options.steps) {
    require(step.op != Step::Op::median_blur && step.op != Step::Op::threshold,
            "the step {} runs only on the CPU, not on {}",
            step.op == Step::Op::threshold ? "threshold" : "median_blur", name(options.device));
  }
}

struct Preprocessor::Planned {
  Planned(const PreprocessOptions& options, const Piece& piece)
      : frame(piece.frame),
        region(piece.region),
        geometry(fit_frame(options, frame.size(), region)),
        plan(options.steps.empty() ? Plan(options, frame, region)
                                   : Plan(after_steps(options),
                                          {step_format(options, frame), geometry.picture.width,
                                           geometry.picture.height},
                                          {})) {
    if (!options.steps.empty()) {
      const Orientation orientation(geometry.region, options.rotate, options.flip);
      const Size size = orientation.size();
      upright = {frame,
                 orientation,
                 {plan.pixels.frame.format, plan.pixels.color.gray},
                 plan_resize(Resize::opencv_nearest, size, size, {0, 0, size.width, size.height})};
    }
  }

  ImageSpec frame;
  Rect region;
  Geometry geometry;
  Plan plan;
  /// From the frame to the first step, if there is one.
  std::optional<PixelPlan> upright;
  /// Set while the submission has its tables.
  std::optional<kernels::Fused> job;
};

Preprocessor::Preprocessor(PreprocessOptions options, Queue& queue)
    : options_(std::move(options)), submission_(queue) {
  require_kernels(options_);
}

Preprocessor::~Preprocessor() = default;

Preprocessor::Planned& Preprocessor::plan_for(const Piece& piece) {
  auto found = std::ranges::find_if(plans_, [&](const auto& planned) {
    return planned->frame == piece.frame && planned->region == piece.region;
  });
  if (found == plans_.end()) {
    found = plans_.insert(found, std::make_unique<Planned>(options_, piece));
  }
  std::rotate(plans_.begin(), found, found + 1);
  return *plans_.front();
}

Placed Preprocessor::apply_steps(const Planned& planned, const ImageView& frame) {
  if (!planned.upright) {
    return submission_.input(frame, window_of(planned.plan.pixels));
  }
  const PixelPlan& upright = *planned.upright;
  Size size = upright.orientation.size();
  Placed image = submission_.temporary({upright.color.to, size.width, size.height});
  transform(submission_, upright, submission_.input(frame, window_of(upright)), image);
  for (const Step& step : options_.steps) {
    size = size_after(step, size);
    const Placed next = submission_.temporary({image.format, size.width, size.height});
    apply(step, {submission_, std::exchange(image, next), next});
  }
  return image;
}

kernels::Raster Preprocessor::place_output(const Plan& plan, const TensorRows& rows,
                                           Memory memory) {
  const auto [width, height] = plan.geometry.tensor;
  const auto plane = [&](int channel) {
    return submission_.output(rows.at(channel, 0), rows.row_stride, width * rows.pixel_stride,
                              height, memory);
  };
  const Placed::Plane first = plane(0);
  kernels::Raster out{.start = first.start,
                      .channel = rows.channel_stride,
                      .row = row_step(first.stride),
                      .pixel = static_cast<int>(rows.pixel_stride),
                      .type = sample_type(options_.dtype),
                      .width = width,
                      .height = height,
                      .channels = plan.channels()};
  if (options_.layout == Layout::nchw && out.channels == 3) {
    out.channel = plane(1).start - first.start;
    plane(2);
  }
  if (options_.channels == Channels::bgr) {
    out.start += 2 * out.channel;
    out.channel = -out.channel;
  }
  return out;
}

DeviceTimes Preprocessor::run(std::span<const Piece> pieces, const TensorView& out,
                              std::span<Geometry> geometries, Stopwatch& stopwatch, bool waits) {
  if (pieces.empty()) {
    return {};
  }
  // Enough for a batch like the last, or for a few cameras that take turns.
  plans_.resize(std::min(plans_.size(), pieces.size() + 4));
  for (const auto& planned : plans_) {
    planned->job.reset();
  }
  submission_.begin();
  jobs_.clear();
  const Device device = submission_.queue().device();
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    validate(pieces[i].frame, device);
    require_supported(options_, pieces[i].frame);
    Planned& planned = plan_for(pieces[i]);
    const TensorRows rows = rows_of(out, i, std::ssize(pieces), planned.plan, device);
    if (!planned.job) {
      planned.job = fused_job(submission_, planned.plan);
    }
    complete(submission_, jobs_.emplace_back(*planned.job), apply_steps(planned, pieces[i].frame),
             planned.plan.pixels.orientation, place_output(planned.plan, rows, out.memory));
    geometries[i] = planned.geometry;
  }
  launch_fused(submission_, jobs_, options_.steps.empty() ? Space::inputs : Space::scratch,
               Space::outputs);
  return submission_.submit(stopwatch, waits);
}

}  // namespace foveal::ops::device
