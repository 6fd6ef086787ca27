// Preprocessing on a GPU.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "core/fail.h"
#include "ops/device/preprocessor.h"
#include "pipeline/executors/image_binder.h"

namespace foveal {
namespace {

std::unique_ptr<ops::device::Queue> queue_unless_shared(Device device, Session& session) {
  const ops::device::Queue* shared = session.queue();
  return shared != nullptr && shared->device() == device ? nullptr
                                                         : ops::device::open_queue(device);
}

/// With the session's own queue, the kernels write its `device_input`, and the model runs after
/// them with no wait in between.
class DeviceBinder final : public ImageBinder {
 public:
  DeviceBinder(WatchedSession& session, const ModelInfo& model, std::size_t index,
               const Resolved& resolved)
      : ImageBinder(session, model, index, resolved),
        own_queue_(queue_unless_shared(resolved.preprocess.device, session.unwatched())),
        queue_(own_queue_ ? *own_queue_ : *session.unwatched().queue()),
        kernels_(resolved.preprocess, queue_) {
    check_health();
  }

  void bind(const Batch& batch) override {
    const std::size_t count = batch.parts.size();
    pieces_.clear();
    cutters_.resize(std::max(cutters_.size(), count));
    for (const FramePart& part : batch.parts) {
      pieces_.push_back(
          part.turned ? ops::Piece{cutters_[pieces_.size()].cut(part.pixels, *part.turned), {}}
                      : ops::Piece{part.pixels, region_of(part, resolved_.preprocess)});
    }
    TensorView input = row(batch.tensor, 0, count, /*on_device=*/own_queue_ == nullptr);
    input.shape[0] = std::ssize(batch.parts);
    const WatchedSession::Call call(session_);
    const auto ms =
        kernels_.run(pieces_, input, batch.geometries, batch.stopwatch, /*waits=*/batch.is_traced);
    for (Result& result : batch.results) {
      result.ms.upload = ms.upload / count;
      result.ms.preprocess = ms.kernel / count;
      result.ms.download = ms.download / count;
    }
  }

  /// A small frame must give the CPU's bytes. The first time, it also makes a driver compile.
  void check_health() override {
    const WatchedSession::Call call(session_);
    constexpr Size kFrame{37, 29};
    const Image frame({PixelFormat::rgb, kFrame.width, kFrame.height});
    std::iota(frame.row(0), frame.row(kFrame.height), std::uint8_t{0});
    const PreprocessOptions options{.size = {16, 16},
                                    .fit = Fit::letterbox,
                                    .resize = resolved_.preprocess.resize,
                                    .dtype = resolved_.preprocess.dtype};
    const Tensor expected = Preprocessor(options).run(frame);
    const Tensor found(expected.dtype(), expected.shape());
    const ops::Piece piece{frame, {}};
    Geometry geometry;
    Stopwatch unused;
    ops::device::Preprocessor(options, queue_).run({&piece, 1}, found, {&geometry, 1}, unused);
    if (!std::ranges::equal(found.bytes(), expected.bytes())) {
      fail(ErrorCode::runtime_failed,
           "{} ({}) does not give the CPU's pixels for a test frame; set preprocess.device to cpu",
           name(resolved_.preprocess.device), queue_.description());
    }
  }

 private:
  std::unique_ptr<ops::device::Queue> own_queue_;
  ops::device::Queue& queue_;
  ops::device::Preprocessor kernels_;
  std::vector<ops::Piece> pieces_;
  std::vector<Cutter> cutters_;
};

}  // namespace

std::unique_ptr<InputBinder> make_device_binder(WatchedSession& session, const ModelInfo& model,
                                                std::size_t index, const Resolved& resolved) {
  return std::make_unique<DeviceBinder>(session, model, index, resolved);
}

}  // namespace foveal
