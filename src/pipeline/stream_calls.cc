// A stream's calls of its runtime and its GPU, and those that go around the preprocessor and the
// decoder.

#include <algorithm>

#include "core/cpus.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "ops/cuda/transfer.h"
#include "pipeline/stream.h"

namespace foveal {
namespace {

class CountedCall {
 public:
  explicit CountedCall(std::atomic<std::uint64_t>& calls) : calls_(calls) { ++calls_; }
  CountedCall(const CountedCall&) = delete;
  CountedCall& operator=(const CountedCall&) = delete;
  ~CountedCall() { ++calls_; }

 private:
  std::atomic<std::uint64_t>& calls_;
};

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

const TensorView& Stream::bind(std::size_t index, const Shape& shape, bool on_device) {
  const Pinning pinning(recipe_.settings.pinned_cpus);
  const CountedCall call(calls_);
  return on_device ? session_->device_input(index, shape) : session_->input(index, shape);
}

void Stream::fill_on_device(DeviceFeed& feed, std::span<const Part> parts, Size tensor,
                            std::span<Result> results, Stopwatch& stopwatch) {
  pieces_.clear();
  for (const Part& part : parts) {
    pieces_.push_back({part.pixels, region_of(part)});
  }
  TensorView batch = input_for(tensor, 0, parts.size(), feed.shares_queue());
  batch.shape[0] = std::ssize(parts);
  const CountedCall call(calls_);
  const auto ms = feed.run(pieces_, batch, geometries_, stopwatch, /*waits=*/spans != nullptr);
  for (Result& result : results.first(parts.size())) {
    result.ms.upload = ms.upload / parts.size();
    result.ms.preprocess = ms.kernel / parts.size();
    result.ms.download = ms.download / parts.size();
  }
}

std::span<const TensorView> Stream::infer() {
  const Pinning pinning(recipe_.settings.pinned_cpus);
  const CountedCall call(calls_);
  return session_->run();
}

Result Stream::run_tensors(std::span<const NamedTensor> inputs) {
  const ModelInfo& model = recipe_.model->info();
  require(inputs.size() <= model.inputs.size(), "the model takes {} inputs, not {}",
          model.inputs.size(), inputs.size());
  Stopwatch stopwatch(spans);
  tensor_ = {};
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Tensor& given = given_for(model.inputs[i], inputs);
    copy_elements(given, bind(i, given.shape()));
  }
  Result result{.backend = recipe_.model->backend(),
                .device = recipe_.model->device(),
                .fallback = recipe_.fallback};
  result.ms.copy = stopwatch.lap("copy");
  const std::span<const TensorView> outputs = infer();
  result.ms.infer = stopwatch.lap("infer") - session_->copy_ms();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    result.outputs.push_back({model.outputs[i].name, ops::cuda::to_host(outputs[i])});
  }
  result.ms.copy += session_->copy_ms() + stopwatch.lap("copy");
  return result;
}

Probe Stream::run_test_frame(int number) {
  Probe probe{fill_input(number, 0, 1).tensor};
  for (const TensorView& output : row_of(infer(), 0)) {
    probe.outputs.push_back(ops::cuda::to_host(output));
  }
  return probe;
}

std::unique_ptr<Session> Stream::give_up_session() {
  return awaits_shape() ? nullptr : std::move(session_);
}

void Stream::probe() {
  if (feed_) {
    const CountedCall call(calls_);
    feed_->probe();
  }
  if (awaits_shape()) {
    return;
  }
  if (decodes_blank_) {
    const Geometry geometry = fill_input(0, 0, 1);
    Result unused;
    return decoder_->decode(row_of(infer(), 0), geometry, unused);
  }
  if (proven_ == Size{}) {
    fill_input(0, 0, 1);
  } else {
    const TensorView& input = input_for(proven_, 0, 1);
    const Tensor zeros(input.dtype, input.shape);
    std::ranges::fill(zeros.bytes(), std::byte{0});
    copy_elements(zeros, input);
  }
  infer();
}

}  // namespace foveal
