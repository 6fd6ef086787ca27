#include "pipeline/executors/model_runner.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensors.h"
#include "ops/fit.h"
#include "pipeline/executors/further_binder.h"
#include "pipeline/executors/image_binder.h"
#include "pipeline/preprocessing/model_input.h"

namespace foveal {
namespace {

const Tensor& given_for(const TensorInfo& input, std::span<const NamedTensor> given) {
  const auto found = std::ranges::find(given, input.name, &NamedTensor::name);
  require(found != given.end(), "the model's input '{}' is missing", input.name);
  const Tensor& tensor = found->tensor;
  const auto suits = [](std::int64_t fixed, std::int64_t size) {
    return fixed < 0 ? size > 0 : size == fixed;
  };
  require(tensor.dtype() == input.dtype && std::ranges::equal(input.shape, tensor.shape(), suits),
          "the model's input '{}' is {} {}, not {} {}", input.name, name(input.dtype),
          describe(input.shape), name(tensor.dtype()), describe(tensor.shape()));
  return tensor;
}

}  // namespace

ModelRunner::ModelRunner(const Model& model, const Resolved& resolved,
                         std::unique_ptr<Session> spare)
    : model_(model.info()),
      resolved_(resolved),
      fixed_batch_(fixed_batch(image_input(model_))),
      session_(model, std::move(spare), resolved.pinned_cpus) {
  binders_.push_back(make_image_binder(session_, model_, image_index(model_), resolved));
  for (const FurtherInput& input : resolved.further_inputs) {
    binders_.push_back(std::make_unique<FurtherBinder>(session_, input));
  }
}

std::span<const TensorView> ModelRunner::run(std::span<const FramePart> parts, Size tensor,
                                             std::span<Result> results, Stopwatch& stopwatch,
                                             bool is_traced) {
  geometries_.resize(parts.size());
  for (const auto& binder : binders_) {
    binder->bind({parts, tensor, geometries_, results, stopwatch, is_traced});
  }
  const std::span<const TensorView> outputs = session_.run();
  working_size_ = tensor;
  return outputs;
}

std::span<const TensorView> ModelRunner::run_one(const FramePart& part) {
  Stopwatch stopwatch;
  Result untimed;
  return row_of(run({&part, 1}, tensor_for(part, resolved_), {&untimed, 1}, stopwatch, false), 0);
}

std::span<const TensorView> ModelRunner::run_test_frames(std::span<const unsigned> seeds) {
  geometries_.resize(seeds.size());
  for (const auto& binder : binders_) {
    binder->bind_test_frames(seeds, geometries_);
  }
  return session_.run();
}

std::span<const TensorView> ModelRunner::run_tensors(std::span<const NamedTensor> inputs,
                                                     Stopwatch& stopwatch, Timings& ms) {
  require(inputs.size() <= model_.inputs.size(), "the model takes {} inputs, not {}",
          model_.inputs.size(), inputs.size());
  for (std::size_t i = 0; i < model_.inputs.size(); ++i) {
    const Tensor& given = given_for(model_.inputs[i], inputs);
    copy_elements(given, session_.input(i, given.shape()));
  }
  ms.copy = stopwatch.lap("copy");
  const std::span<const TensorView> outputs = session_.run();
  ms.infer = stopwatch.lap("infer") - session_.unwatched().copy_ms();
  ms.copy += session_.unwatched().copy_ms();
  return outputs;
}

void ModelRunner::run_known_input() {
  if (working_size_ == Size{}) {
    run_test_frames(kBlankFrame);
    return;
  }
  for (const auto& binder : binders_) {
    binder->bind_zeros(working_size_);
  }
  session_.run();
}

void ModelRunner::check_binders() { std::ranges::for_each(binders_, &InputBinder::check_health); }

std::int64_t ModelRunner::rows() const { return fixed_batch_.value_or(geometries_.size()); }

std::span<const TensorView> ModelRunner::row_of(std::span<const TensorView> outputs,
                                                std::size_t row) {
  if (rows() == 1) {
    return outputs;
  }
  sliced_.assign(outputs.begin(), outputs.end());
  for (TensorView& output : sliced_) {
    if (!output.shape.empty() && output.shape[0] == rows()) {
      output.shape[0] = 1;
      output.data = static_cast<std::byte*>(output.data) + row * output.strides[0];
    }
  }
  return sliced_;
}

bool ModelRunner::awaits_shape() const {
  return resolved_.run.cuda.graph && working_size_ == Size{} && !resolved_.baked.frame &&
         (resolved_.preprocess.stride > 0 || ops::follows_frame(resolved_.preprocess.fit));
}

std::unique_ptr<Session> ModelRunner::release_session() {
  return awaits_shape() ? nullptr : session_.release();
}

}  // namespace foveal
