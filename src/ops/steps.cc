#include "ops/steps.h"

#include "core/fail.h"
#include "ops/cpu/transform.h"
#include "ops/plan.h"

namespace foveal::ops {
namespace {

int side_of(const Step& step) {
  require(step.size.width == step.size.height, "this blur's kernel is square, not {}x{}",
          step.size.width, step.size.height);
  return step.size.width;
}

void apply(const Step& step, const ImageView& in, const MutableImageView& out, Work work) {
  const Homography& m = step.matrix;
  const Element element = element_of(step);
  switch (step.op) {
    case Step::Op::warp:
      if (m[6] == 0 && m[7] == 0 && m[8] == 1) {
        return warp_affine(in, out, {m[0], m[1], m[2], m[3], m[4], m[5]}, {}, work);
      }
      return warp_perspective(in, out, m, {}, work);
    case Step::Op::gaussian_blur:
      return gaussian_blur(in, out, side_of(step), step.sigma, {}, work);
    case Step::Op::box_blur: return box_blur(in, out, step.size, {}, work);
    case Step::Op::median_blur:
      return median_blur(in, out, side_of(step), {BorderMode::replicate}, work);
    case Step::Op::threshold:
      return threshold(in, out, step.level ? *step.level : otsu_level(in, work), 255,
                       Threshold::binary, work);
    case Step::Op::erode: return erode(in, out, element, work);
    case Step::Op::dilate: return dilate(in, out, element, work);
    case Step::Op::open: return morph_open(in, out, element, work);
    case Step::Op::close: return morph_close(in, out, element, work);
    case Step::Op::gradient: return morph_gradient(in, out, element, work);
  }
}

}  // namespace

void validate_step(const Step& step) {
  std::array<std::uint8_t, 2> pixels{};
  const ImageSpec one{PixelFormat::gray, 1, 1};
  apply(step, ImageView::over(one, pixels.data(), 1), MutableImageView::over(one, &pixels[1], 1),
        {});
}

StepRunner::StepRunner(const PreprocessOptions& options, const ImageSpec& frame, Rect region,
                       int threads)
    : steps_(options.steps),
      orientation_(region, options.rotate, options.flip),
      gray_(plan_color(options).gray),
      work_{threads} {
  const PixelFormat format = step_format(options, frame);
  Size size = orientation_.size();
  images_.emplace_back(ImageSpec{format, size.width, size.height});
  for (const Step& step : steps_) {
    size = size_after(step, size);
    images_.emplace_back(ImageSpec{format, size.width, size.height});
  }
}

ImageView StepRunner::run(const ImageView& frame) {
  transform(frame, images_.front(), {orientation_, Resize::opencv_nearest, gray_}, work_);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    apply(steps_[i], images_[i], images_[i + 1], work_);
  }
  return images_.back();
}

}  // namespace foveal::ops
