#pragma once

#include "ops/cuda/kernels.h"

namespace foveal::ops::cuda {

/// A CUDA stream that waits for no other unless it borrows memory. A runtime may work on it too.
/// Only `launch` needs Foveal's kernels.
class StreamQueue final : public device::Queue {
 public:
  explicit StreamQueue(int index);
  ~StreamQueue() override;

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  /// A cudaStream_t.
  [[nodiscard]] Handle stream() const { return stream_.get(); }

  [[nodiscard]] Device device() const override { return {Device::Kind::cuda, gpu_.index()}; }
  [[nodiscard]] std::string description() const override { return gpu_.model(); }
  [[nodiscard]] bool reaches(Memory memory) const override { return memory == Memory::cuda; }
  /// The next launch comes after what is on the default stream.
  std::size_t borrow(const void* address, std::size_t size) override;

  /// Its handle is its address on the GPU.
  [[nodiscard]] std::unique_ptr<device::Buffer> allocate(std::size_t size) override;
  void launch(const device::Launch& launch) override;
  void finish() override;

  /// Queues a copy, whose sides are each in the GPU's memory or in pinned memory.
  void copy(void* to, const void* from, std::size_t size);
  void zero(void* to, std::size_t size);
  /// As `finish`, for a destructor.
  void settle() const noexcept;

 private:
  void follow_default_stream();

  const Gpu& gpu_;
  std::shared_ptr<void> stream_;
  std::shared_ptr<void> event_;
  const Kernels* kernels_ = nullptr;
  /// A batch borrows many times, and one event serves them all.
  bool has_borrowed_ = false;
};

}  // namespace foveal::ops::cuda
