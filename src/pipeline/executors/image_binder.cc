#include "pipeline/executors/image_binder.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "ops/steps.h"
#include "pipeline/loading/threads.h"
#include "pipeline/preprocessing/model_input.h"

namespace foveal {
namespace {

PreprocessOptions on_cpu(PreprocessOptions options) {
  options.device = {};
  return options;
}

Image test_pattern(Size size, unsigned seed) {
  Image pattern({PixelFormat::rgb, size.width, size.height});
  for (int y = 0; y < size.height; ++y) {
    for (int i = 0; i < 3 * size.width; ++i) {
      // Blocks and stripes in a colour of the seed's own.
      const unsigned shade = (i / 3 * seed ^ y * 3) % 96 + (seed * 67 + i % 3 * seed * 41) % 160;
      pattern.row(y)[i] = seed == 0 ? 114 : shade;
    }
  }
  return pattern;
}

/// For a model that does its own preprocessing: the frames as they are.
class BakedFrameBinder final : public ImageBinder {
 public:
  BakedFrameBinder(WatchedSession& session, const ModelInfo& model, std::size_t index,
                   const Resolved& resolved, const ImageSpec& frame)
      : ImageBinder(session, model, index, resolved), frame_(frame) {}

  void bind(const Batch& batch) override {
    for (std::size_t i = 0; i < batch.parts.size(); ++i) {
      batch.geometries[i] = copy_in(batch.parts[i].pixels, i, batch.parts.size());
      batch.results[i].ms.preprocess = batch.stopwatch.lap("preprocess");
    }
  }

  void bind_test_frames(std::span<const unsigned> seeds, std::span<Geometry> geometries) override {
    const Image frame(frame_);
    for (std::size_t i = 0; i < seeds.size(); ++i) {
      convert_frame(test_pattern(frame_.size(), seeds[i]), frame);
      geometries[i] = copy_in(frame, i, seeds.size());
    }
  }

 private:
  Geometry copy_in(const ImageView& frame, std::size_t index, std::size_t count) {
    fill_baked_input(frame, frame_, row(frame_.size(), index, count));
    return preprocessor_.geometry(frame.size());
  }

  ImageSpec frame_;
};

}  // namespace

Rect region_of(const FramePart& part, const PreprocessOptions& options) {
  validate(part.pixels, options.device);
  return part.box ? ops::region_around(*part.box, part.pixels.size()) : options.region;
}

Size tensor_for(const FramePart& part, const Resolved& resolved) {
  if (const std::optional<ImageSpec>& baked = resolved.baked.frame) {
    require(!part.box && !part.turned,
            "the model was baked to take whole frames, and no boxes in them");
    return baked->size();
  }
  if (part.turned) {
    return ops::fit_frame(resolved.preprocess, part.turned->size(), {}).tensor;
  }
  return ops::fit_frame(resolved.preprocess, part.excerpt_of ? part.full_size : part.pixels.size(),
                        region_of(part, resolved.preprocess))
      .tensor;
}

ImageBinder::ImageBinder(WatchedSession& session, const ModelInfo& model, std::size_t index,
                         const Resolved& resolved)
    : session_(session),
      resolved_(resolved),
      preprocessor_(on_cpu(resolved.preprocess), threads_for_frame(resolved.run)),
      excerpts_(resolved.preprocess, threads_for_frame(resolved.run)),
      boxes_(on_cpu(resolved.preprocess), threads_for_frame(resolved.run)),
      input_(model.inputs[index]),
      index_(index) {}

void ImageBinder::bind(const Batch& batch) {
  for (std::size_t i = 0; i < batch.parts.size(); ++i) {
    const FramePart& part = batch.parts[i];
    const TensorView& input = row(batch.tensor, i, batch.parts.size());
    if (part.excerpt_of) {
      batch.geometries[i] = excerpts_.run(part.pixels, part.full_size, input);
    } else if (part.turned) {
      const ImageView upright = cutter_.cut(part.pixels, *part.turned);
      batch.geometries[i] = run_box(upright, box_of({0, 0, upright.width, upright.height}), input);
    } else if (part.box) {
      batch.geometries[i] = run_box(part.pixels, *part.box, input);
    } else {
      batch.geometries[i] = preprocessor_.run(part.pixels, input);
    }
    batch.results[i].ms.preprocess = batch.stopwatch.lap("preprocess");
  }
}

Geometry ImageBinder::run_box(const ImageView& frame, const Box& box, const TensorView& input) {
  return boxes_.applies() ? boxes_.run({frame, ops::region_around(box, frame.size())}, input)
                          : preprocessor_.run(frame, {&box, 1}, input).front();
}

void ImageBinder::bind_test_frames(std::span<const unsigned> seeds,
                                   std::span<Geometry> geometries) {
  PreprocessOptions options = on_cpu(ops::after_steps(resolved_.preprocess));
  options.keep_depth = false;
  options.pad = {};
  const int any_side = options.short_side > 0 ? options.short_side : 256;
  const Size size = options.size != Size{} ? options.size : Size{any_side, any_side};
  Preprocessor plain(options);
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    geometries[i] =
        plain.run(test_pattern(size, seeds[i]), row(plain.geometry(size).tensor, i, seeds.size()));
  }
}

void ImageBinder::bind_zeros(Size tensor) {
  const TensorView& input = row(tensor, 0, 1);
  const Tensor zeros(input.dtype, input.shape);
  std::ranges::fill(zeros.bytes(), std::byte{0});
  copy_elements(zeros, input);
}

const TensorView& ImageBinder::row(Size tensor, std::size_t index, std::size_t count,
                                   bool on_device) {
  const std::optional<ImageSpec>& baked = resolved_.baked.frame;
  const std::array axes =
      baked ? baked_shape(*baked) : ops::shape_for(resolved_.preprocess, tensor);
  whole_.resize(std::min(input_.shape.size(), axes.size()));
  std::ranges::copy(std::span(axes).last(whole_.size()), whole_.begin());
  whole_[0] *= fixed_batch(input_).value_or(count);
  if (!std::ranges::equal(input_.shape, whole_, [](std::int64_t fixed, std::int64_t given) {
        return fixed < 0 || fixed == given;
      })) {
    fail(ErrorCode::bad_image, "this image gives {}, but the model's input is {}", describe(whole_),
         describe(input_.shape));
  }
  row_ = session_.input(index_, whole_, on_device);
  row_.shape.assign(axes.begin(), axes.end());
  if (row_.strides.size() < axes.size()) {
    row_.strides.insert(row_.strides.begin(), 0);
  }
  row_.data = static_cast<std::byte*>(row_.data) + index * row_.strides[0];
  return row_;
}

std::unique_ptr<InputBinder> make_image_binder(WatchedSession& session, const ModelInfo& model,
                                               std::size_t index, const Resolved& resolved) {
  if (const std::optional<ImageSpec>& baked = resolved.baked.frame) {
    return std::make_unique<BakedFrameBinder>(session, model, index, resolved, *baked);
  }
  return resolved.preprocess.device == Device()
             ? std::make_unique<ImageBinder>(session, model, index, resolved)
             : make_device_binder(session, model, index, resolved);
}

}  // namespace foveal
