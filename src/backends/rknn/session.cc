#include "backends/rknn/session.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/tensors.h"

namespace foveal::rknn {
namespace {

/// NC1HWC2 to NCHW. The NPU interleaves channels in blocks of C2, and pads the last block.
template <class Element>
void unblock(const void* blocked, const Attributes& native, const TensorView& planar) {
  const std::size_t blocks = native.axes[1];
  const std::size_t area = std::size_t{native.axes[2]} * native.axes[3];
  const std::size_t lanes = native.axes[4];
  auto* to = static_cast<Element*>(planar.data);
  for (std::int64_t image = 0; image < planar.shape[0]; ++image) {
    for (std::int64_t channel = 0; channel < planar.shape[1]; ++channel) {
      const Element* from = static_cast<const Element*>(blocked) +
                            (image * blocks + channel / lanes) * area * lanes + channel % lanes;
      for (std::size_t i = 0; i < area; ++i) {
        *to++ = from[i * lanes];
      }
    }
  }
}

struct Release {
  Handle context;
  void operator()(Buffer* buffer) const { api().rknn_destroy_mem(context, buffer); }
};

class BoundSession final : public Session {
 public:
  BoundSession(std::unique_ptr<Context> context, const Bindings& bindings, const ModelInfo& info)
      : context_(std::move(context)) {
    for (std::size_t i = 0; i < info.inputs.size(); ++i) {
      bind_input(bindings.inputs[i], info.inputs[i]);
    }
    for (std::size_t i = 0; i < info.outputs.size(); ++i) {
      bind_output(bindings.outputs[i], info.outputs[i]);
    }
  }

  const TensorView& input(std::size_t index, const Shape& shape) override {
    return fixed_input(inputs_, index, shape);
  }

  std::span<const TensorView> run() override {
    // The runtime flushes the inputs from the CPU's cache, and drops the outputs from it.
    check(api().rknn_run(context_->handle(), nullptr), "rknn_run");
    Stopwatch stopwatch;
    for (const auto& [data, native, planar] : blocked_) {
      if (size_of(planar.dtype()) == 1) {
        unblock<std::uint8_t>(data, native, planar);
      } else {
        unblock<std::uint16_t>(data, native, planar);
      }
    }
    copy_ms_ = blocked_.empty() ? 0 : stopwatch.lap();
    return outputs_;
  }

  [[nodiscard]] double copy_ms() const override { return copy_ms_; }

 private:
  struct BlockedOutput {
    const void* data;
    Attributes native;
    Tensor planar;
  };

  void* bind(Attributes attributes, std::size_t least_bytes) {
    const Handle context = context_->handle();
    const auto bytes = std::max<std::uint32_t>(attributes.padded_bytes, least_bytes);
    Buffer* buffer = api().rknn_create_mem(context, bytes);
    if (buffer == nullptr) {
      fail(ErrorCode::runtime_failed,
           "the NPU has no {} bytes left for '{}'; set run.streams to fewer", bytes,
           attributes.name.data());
    }
    buffers_.emplace_back(buffer, Release{context});
    std::memset(buffer->data, 0, bytes);
    check(api().rknn_set_io_mem(context, buffer, &attributes), "rknn_set_io_mem");
    return buffer->data;
  }

  void bind_input(const Attributes& native, const TensorInfo& info) {
    Shape padded = info.shape;
    padded[2] = std::max<std::int64_t>(padded[2], native.row_stride);
    void* data = bind(native, element_count(padded) * size_of(info.dtype));
    TensorView& view = inputs_.emplace_back(TensorView::dense(data, info.dtype, padded));
    view.shape = info.shape;
    view.quantization = info.quantization;
  }

  void bind_output(const Attributes& attributes, const TensorInfo& info) {
    const Shape stored(attributes.axes.begin(), attributes.axes.begin() + attributes.rank);
    void* data = bind(attributes, element_count(stored) * size_of(info.dtype));
    if (attributes.format == Format::nc1hwc2) {
      blocked_.push_back({data, attributes, Tensor(info.dtype, info.shape)});
      data = blocked_.back().planar.view().data;
    }
    outputs_.push_back(TensorView::dense(data, info.dtype, info.shape));
    outputs_.back().quantization = info.quantization;
  }

  std::unique_ptr<Context> context_;
  std::vector<std::unique_ptr<Buffer, Release>> buffers_;
  std::vector<BlockedOutput> blocked_;
  std::vector<TensorView> inputs_;
  std::vector<TensorView> outputs_;
  double copy_ms_ = 0;
};

}  // namespace

std::unique_ptr<Session> bind_buffers(std::unique_ptr<Context> context, const Bindings& bindings,
                                      const ModelInfo& info) {
  return std::make_unique<BoundSession>(std::move(context), bindings, info);
}

}  // namespace foveal::rknn
