#include "ops/excerpt.h"

#include <algorithm>
#include "core/fail.h"
#include "foveal/simd.h"
#include "ops/cpu/fused.h"
#include "ops/fit.h"
#include "ops/reference.h"

namespace foveal::ops {
namespace {

std::vector<int> samples_read(const Taps& taps) {
  std::vector<int> read;
  for (int output = 0; output < taps.outputs(); ++output) {
    const int first = std::max(taps.index(output, 0), read.empty() ? 0 : read.back() + 1);
    for (int sample = first; sample <= taps.index(output, taps.count - 1); ++sample) {
      read.push_back(sample);
    }
  }
  return read;
}

/// Makes the taps count only the samples that they read. Those of one output stay side by side.
void skip_unread(Taps& taps) {
  const std::vector read = samples_read(taps);
  for (int& first : taps.first) {
    first = first < 0 ? first : std::ranges::lower_bound(read, first) - read.begin();
  }
  taps.source_length = static_cast<int>(read.size());
}

}  // namespace

bool takes_excerpts(const PreprocessOptions& options) {
  return options.device.kind == Device::Kind::cpu && options.steps.empty() &&
         options.region == Rect{} && options.rotate == 0 && options.flip == Flip::none &&
         !options.keep_depth;
}

Excerpt excerpt_for(const PreprocessOptions& options, Size picture) {
  const ResizePlan resize = resize_for(options, fit_frame(options, picture, {}));
  return {samples_read(resize.x), samples_read(resize.y)};
}

ExcerptPreprocessor::Prepared::Prepared(const Key& key, const PreprocessOptions& options,
                                        int threads)
    : plan(options, key.picture, {}) {
  PixelPlan& pixels = plan.pixels;
  skip_unread(pixels.resize.x);
  skip_unread(pixels.resize.y);
  pixels.frame.width = pixels.resize.x.source_length;
  pixels.frame.height = pixels.resize.y.source_length;
  pixels.orientation = Orientation({0, 0, pixels.frame.width, pixels.frame.height});
  kernel = key.target == "reference" ? make_reference_kernel(plan) : make_cpu_kernel(plan, threads);
}

Geometry ExcerptPreprocessor::run(const ImageView& excerpt, Size picture, const TensorView& out) {
  const Prepared& prepared = plans_.get(
      {{excerpt.format, picture.width, picture.height}, simd_target()}, options_, threads_);
  require(excerpt.size() == prepared.plan.pixels.frame.size(),
          "the frame was read for another recipe");
  prepared.kernel->run(excerpt, rows_of(out, 0, 1, prepared.plan));
  return prepared.plan.geometry;
}

}  // namespace foveal::ops
