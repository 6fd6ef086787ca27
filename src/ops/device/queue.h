#pragma once

// What the device kernels need of CUDA or OpenCL. A failure of the device is `runtime_failed`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "foveal/device.h"
#include "foveal/tensor.h"
#include "ops/device/kernels/list.h"

namespace foveal::ops::device {

#define FOVEAL_ENUMERATOR(name) name,
enum class KernelId { FOVEAL_FOR_EACH_KERNEL(FOVEAL_ENUMERATOR) };
#undef FOVEAL_ENUMERATOR

#define FOVEAL_QUOTED(name) #name,
inline constexpr std::array kKernelNames{FOVEAL_FOR_EACH_KERNEL(FOVEAL_QUOTED)};
#undef FOVEAL_QUOTED

/// Memory on a device, with a window through which the host reaches its first bytes. It must not
/// outlive its queue.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  /// As a Launch takes it.
  [[nodiscard]] virtual void* handle() const = 0;

  /// Room for new contents, which `close` sends. The queue must have finished with the last ones.
  virtual std::uint8_t* open_to_write(std::size_t size) = 0;
  /// The contents once the queue has finished, valid until `close`.
  virtual const std::uint8_t* open_to_read(std::size_t size) = 0;
  virtual void close() = 0;
};

struct Launch {
  KernelId kernel;
  /// Work items across, down and deep. A queue may run more of the first two.
  std::array<int, 3> items;
  /// The kernel's arguments: four handles or addresses that the queue reaches, none of them null,
  /// and where in `tables` the jobs begin.
  const void* in;
  void* out;
  void* scratch;
  const void* tables;
  std::int32_t jobs;
};

/// Work for one device, done in order. One thread at a time may use it, but any thread.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  [[nodiscard]] virtual Device device() const = 0;
  /// The hardware's own name.
  [[nodiscard]] virtual std::string description() const = 0;
  /// Whether kernels can use addresses in such memory as they are.
  [[nodiscard]] virtual bool reaches(Memory memory) const = 0;
  /// Of memory that it reaches: throws `bad_argument` unless the bytes are this device's, and makes
  /// later launches wait for whoever may still be writing them. Returns for how many bytes, `size`
  /// or more, that holds.
  virtual std::size_t borrow(const void* /*address*/, std::size_t size) { return size; }

  [[nodiscard]] virtual std::unique_ptr<Buffer> allocate(std::size_t size) = 0;
  virtual void launch(const Launch& launch) = 0;
  /// Waits for all that has been queued.
  virtual void finish() = 0;
};

/// A missing library is `runtime_missing`, and missing hardware `device_missing`.
std::unique_ptr<Queue> open_queue(Device device);

/// Those that the driver shows, whether they work or not.
int count_devices(Device::Kind kind);

/// For tests: `open_queue` gives what this makes, unless that is null.
using QueueMaker = std::unique_ptr<Queue> (*)(Device);
void set_queue_maker(QueueMaker maker);

}  // namespace foveal::ops::device
