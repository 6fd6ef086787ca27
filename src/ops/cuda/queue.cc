#include "ops/cuda/queue.h"

#include <utility>

#include "core/fail.h"
#include "ops/cuda/stream_queue.h"

namespace foveal::ops::cuda {
namespace {

constexpr unsigned kBlockWidth = 32;
constexpr unsigned kBlockHeight = 8;
/// Down and deep.
constexpr unsigned kMostBlocks = 65'535;

class StagedBuffer final : public device::Buffer {
 public:
  StagedBuffer(StreamQueue& queue, std::size_t size)
      : queue_(queue), size_(size), memory_(queue.gpu().allocate(size)) {}
  ~StagedBuffer() override { queue_.settle(); }

  [[nodiscard]] void* handle() const override { return memory_.get(); }

  std::uint8_t* open_to_write(std::size_t size) override {
    std::uint8_t* window = staging(size);
    unsent_ = size;
    return window;
  }

  const std::uint8_t* open_to_read(std::size_t size) override {
    queue_.copy(staging(size), handle(), size);
    queue_.finish();
    return staging_.get();
  }

  void close() override { queue_.copy(handle(), staging_.get(), std::exchange(unsent_, 0)); }

 private:
  /// Pinned memory is scarce, and the host never sees a scratch buffer.
  std::uint8_t* staging(std::size_t size) {
    require(size <= size_, "a buffer of {} bytes cannot hold {}", size_, size);
    if (!staging_) {
      staging_ = queue_.gpu().allocate_pinned(size_);
    }
    return staging_.get();
  }

  StreamQueue& queue_;
  std::size_t size_;
  OwnedMemory memory_;
  OwnedMemory staging_;
  std::size_t unsent_ = 0;
};

}  // namespace

StreamQueue::StreamQueue(int index) : gpu_(Gpu::at(index)) {
  const Gpu::Current current(gpu_);
  Handle made = nullptr;
  gpu_.check(current->cuStreamCreate(&made, kNonBlockingStream), "create a stream");
  stream_ = {made, [&gpu = gpu_](Handle old) { gpu.release(&Api::cuStreamDestroy_v2, old); }};
  gpu_.check(current->cuEventCreate(&made, kEventWithoutTiming), "create an event");
  event_ = {made, [&gpu = gpu_](Handle old) { gpu.release(&Api::cuEventDestroy_v2, old); }};
}

StreamQueue::~StreamQueue() { settle(); }

std::size_t StreamQueue::borrow(const void* address, std::size_t size) {
  has_borrowed_ = true;
  return gpu_.require_reach(address, size);
}

void StreamQueue::follow_default_stream() {
  const Gpu::Current current(gpu_);
  constexpr std::string_view kDoing = "follow the default stream";
  gpu_.check(current->cuEventRecord(event_.get(), kDefaultStream), kDoing);
  gpu_.check(current->cuStreamWaitEvent(stream(), event_.get(), 0), kDoing);
  has_borrowed_ = false;
}

std::unique_ptr<device::Buffer> StreamQueue::allocate(std::size_t size) {
  return std::make_unique<StagedBuffer>(*this, size);
}

void StreamQueue::launch(const device::Launch& launch) {
  kernels_ = kernels_ != nullptr ? kernels_ : &kernels_on(gpu_);
  const auto [width, height, depth] = launch.items;
  if (width == 0 || height == 0 || depth == 0) {
    return;
  }
  const unsigned across = (width + kBlockWidth - 1) / kBlockWidth;
  const unsigned down = (height + kBlockHeight - 1) / kBlockHeight;
  require(down <= kMostBlocks && std::cmp_less_equal(depth, kMostBlocks),
          "CUDA takes up to {} images of {} rows at once, not {} of {}", kMostBlocks,
          kMostBlocks * kBlockHeight, depth, height);
  if (has_borrowed_) {
    follow_default_stream();
  }
  device::Launch given = launch;
  std::array<void*, 5> arguments{static_cast<void*>(&given.in), static_cast<void*>(&given.out),
                                 static_cast<void*>(&given.scratch),
                                 static_cast<void*>(&given.tables), &given.jobs};
  gpu_.check(Gpu::Current(gpu_)->cuLaunchKernel(
                 (*kernels_)[static_cast<std::size_t>(launch.kernel)], across, down, depth,
                 kBlockWidth, kBlockHeight, 1, 0, stream(), arguments.data(), nullptr),
             "launch a kernel");
}

void StreamQueue::finish() {
  gpu_.check(Gpu::Current(gpu_)->cuStreamSynchronize(stream()), "finish its work");
}

void StreamQueue::settle() const noexcept { gpu_.release(&Api::cuStreamSynchronize, stream()); }

// NOLINTBEGIN(readability-make-member-function-const): they change the stream.
void StreamQueue::copy(void* to, const void* from, std::size_t size) {
  if (size > 0) {
    gpu_.check(Gpu::Current(gpu_)->cuMemcpyAsync(address_of(to), address_of(from), size, stream()),
               "copy memory");
  }
}

void StreamQueue::zero(void* to, std::size_t size) {
  if (size > 0) {
    gpu_.check(Gpu::Current(gpu_)->cuMemsetD8Async(address_of(to), 0, size, stream()),
               "clear memory");
  }
}
// NOLINTEND(readability-make-member-function-const)

std::unique_ptr<device::Queue> open_queue(int index) {
  kernels_on(Gpu::at(index));
  return std::make_unique<StreamQueue>(index);
}

}  // namespace foveal::ops::cuda
