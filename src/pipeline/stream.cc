#include "pipeline/stream.h"

#include <algorithm>

#include "core/fail.h"
#include "core/formats.h"
#include "core/stopwatch.h"
#include "core/tensors.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "ops/steps.h"
#include "pipeline/model_input.h"

namespace foveal {
namespace {

/// Above 1 only for a model whose batch is fixed so.
std::int64_t batch_of(const TensorInfo& input) {
  return input.shape.size() == 4 ? std::max<std::int64_t>(input.shape[0], 1) : 1;
}

}  // namespace

Stream::Stream(const LoadedRecipe& recipe)
    : recipe_(recipe),
      model_input_(image_input(recipe.model->info())),
      session_(recipe.model->open_session()),
      // With several streams, the runtime may be using the spare threads for another.
      preprocessor_(recipe.settings.preprocess,
                    recipe.settings.run.streams == 1 ? recipe.settings.run.threads : 1),
      decoder_(make_decoder(
          {recipe.settings.decode, recipe.model->info().outputs, recipe.settings.labels})) {
  if (const std::int64_t batch = batch_of(model_input_); batch > 1) {
    warn_once("batch " + recipe.settings.model.string(),
              fmt::format("the model's batch is fixed at {0}, so each frame costs {0}; export it "
                          "with a batch of 1",
                          batch));
  }
  warm_up();
}

void Stream::warm_up() {
  PreprocessOptions options = ops::after_steps(recipe_.settings.preprocess);
  if (options.size == Size{} || recipe_.settings.run.warmup == 0) {
    return;
  }
  options.keep_depth = false;
  options.pad = {};
  const Image blank({PixelFormat::gray, options.size.width, options.size.height});
  std::fill(blank.row(0), blank.row(blank.height), 114);
  Preprocessor plain(options);
  const Geometry geometry = plain.run(blank, input_for(plain.geometry(blank.size()).tensor));
  for (int i = 0; i < recipe_.settings.run.warmup; ++i) {
    const auto outputs = first_of_batch(session_->run());
    try {
      Result unused;
      decoder_->decode(outputs, geometry, unused);
    } catch (const Error& error) {
      // A model that divides by its input's variance gives NaN here, and only here.
      if (error.code() != ErrorCode::runtime_failed) {
        throw;
      }
    }
  }
}

const TensorView& Stream::input_for(Size tensor) {
  if (tensor == tensor_) {
    return input_;
  }
  const std::array axes = ops::shape_for(recipe_.settings.preprocess, tensor);
  const Shape one(axes.begin(), axes.end());
  Shape whole(one.end() - std::ssize(model_input_.shape), one.end());
  whole[0] *= batch_of(model_input_);
  if (!std::ranges::equal(model_input_.shape, whole, [](std::int64_t fixed, std::int64_t given) {
        return fixed < 0 || fixed == given;
      })) {
    fail(ErrorCode::bad_image, "this image gives {}, but the model's input is {}", describe(whole),
         describe(model_input_.shape));
  }
  tensor_ = {};
  input_ = session_->input(0, whole);
  input_.shape = one;
  if (input_.strides.size() < one.size()) {
    input_.strides.insert(input_.strides.begin(), 0);
  }
  tensor_ = tensor;
  return input_;
}

std::span<const TensorView> Stream::first_of_batch(std::span<const TensorView> outputs) {
  const std::int64_t batch = batch_of(model_input_);
  if (batch == 1) {
    return outputs;
  }
  sliced_.assign(outputs.begin(), outputs.end());
  for (TensorView& output : sliced_) {
    if (!output.shape.empty() && output.shape[0] == batch) {
      output.shape[0] = 1;
    }
  }
  return sliced_;
}

Result Stream::run(const ImageView& frame, const Box* box) { return run(frame, box, frame.size()); }
Result Stream::run(const Frame& frame) { return run(frame.pixels, nullptr, frame.size); }

Result Stream::run(const ImageView& frame, const Box* box, Size whole) {
  Result result{
      .size = whole, .backend = recipe_.model->backend(), .device = recipe_.model->device()};
  Stopwatch stopwatch;
  validate(frame);
  const PreprocessOptions& options = recipe_.settings.preprocess;
  const Rect region = box != nullptr ? ops::region_around(*box, frame.size()) : options.region;
  const TensorView& input = input_for(ops::fit_frame(options, frame.size(), region).tensor);
  const Geometry geometry = box != nullptr ? preprocessor_.run(frame, {box, 1}, input).front()
                                           : preprocessor_.run(frame, input);
  result.ms.preprocess = stopwatch.lap();
  const std::span<const TensorView> outputs = session_->run();
  result.ms.infer = stopwatch.lap();
  decoder_->decode(first_of_batch(outputs), for_whole_frame(geometry, whole), result);
  result.ms.decode = stopwatch.lap();
  return result;
}

}  // namespace foveal
