#include "backends/openvino/session.h"

#include <algorithm>
#include <utility>
#include "backends/openvino/runtime.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"

namespace foveal::openvino {
namespace {

class RequestSession final : public Session {
 public:
  RequestSession(const void* compiled, const ModelInfo& info, const RunOptions& options)
      : info_(info),
        device_(options.device),
        is_alone_(options.streams == 1),
        times_operators_(options.time_operators),
        storage_(info.inputs.size()),
        inputs_(info.inputs.size()),
        outputs_(info.outputs.size()),
        request_(create(api().ov_infer_request_free, api().ov_compiled_model_create_infer_request,
                        compiled)) {}

  const TensorView& input(std::size_t index, const Shape& shape) override {
    if (inputs_[index].data == nullptr || inputs_[index].shape != shape) {
      bind_input(index, shape);
    }
    return inputs_[index];
  }

  std::span<const TensorView> run() override {
    try {
      infer();
    } catch (const Error& error) {
      fail(error.code(), "OpenVINO failed on an input of {}: {}", describe(inputs_.front().shape),
           error.what());
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i] = output(i);
    }
    if (times_operators_) {
      note_times();
    }
    return outputs_;
  }

  std::vector<PlacedNode> operator_times() override { return std::exchange(times_, {}); }

 private:
  void bind_input(std::size_t index, Shape shape) {
    const DType dtype = info_.inputs[index].dtype;
    inputs_[index] = {};
    Tensor& storage = storage_[index];
    if (storage.bytes().size() < element_count(shape) * size_of(dtype)) {
      storage = Tensor(dtype, shape);
      std::ranges::fill(storage.bytes(), std::byte{0});
    }
    const Owned tensor =
        create(api().ov_tensor_free, api().ov_tensor_create_from_host_ptr, type_of(dtype),
               StaticShape{std::ssize(shape), shape.data()}, storage.view().data);
    check(api().ov_infer_request_set_input_tensor_by_index(request_.get(), index, tensor.get()));
    inputs_[index] = TensorView::dense(storage.view().data, dtype, std::move(shape));
  }

  /// OpenVINO ties each calling thread to one of its streams for good, so two callers could end up
  /// waiting for the same one. Its own threads take whichever request is next.
  void infer() {
    if (is_alone_) {
      return check(api().ov_infer_request_infer(request_.get()));
    }
    check(api().ov_infer_request_start_async(request_.get()));
    check(api().ov_infer_request_wait(request_.get()));
  }

  /// The request keeps the memory until its next run.
  [[nodiscard]] TensorView output(std::size_t index) const {
    const Owned tensor =
        create(api().ov_tensor_free, api().ov_infer_request_get_output_tensor_by_index,
               request_.get(), index);
    StaticShape told{};
    check(api().ov_tensor_get_shape(tensor.get(), &told));
    Shape shape(told.axes, told.axes + told.rank);
    api().ov_shape_free(&told);
    void* data = nullptr;
    check(api().ov_tensor_data(tensor.get(), &data));
    return TensorView::dense(data, info_.outputs[index].dtype, std::move(shape));
  }

  void note_times() {
    Timings timings{};
    check(api().ov_infer_request_get_profiling_info(request_.get(), &timings));
    for (const Timing& timing : std::span(timings.items, timings.count)) {
      const std::string kernel = lowercase(timing.kernel);
      const bool is_int8 = kernel.ends_with("_i8") || kernel.ends_with("_u8");
      if (timing.outcome == Outcome::executed) {
        times_.push_back({.name = timing.name,
                          .type = fmt::format("{}{}", timing.type, is_int8 ? " (int8)" : ""),
                          .provider = "openvino",
                          .device = device_,
                          .microseconds = timing.microseconds});
      }
    }
    api().ov_profiling_info_list_free(&timings);
  }

  const ModelInfo& info_;
  std::string device_;
  bool is_alone_;
  bool times_operators_;
  /// For each input, as large as its largest shape so far.
  std::vector<Tensor> storage_;
  std::vector<TensorView> inputs_;
  std::vector<TensorView> outputs_;
  std::vector<PlacedNode> times_;
  Owned request_;
};

}  // namespace

std::unique_ptr<Session> open_request(const void* compiled, const ModelInfo& info,
                                      const RunOptions& options) {
  return std::make_unique<RequestSession>(compiled, info, options);
}

}  // namespace foveal::openvino
