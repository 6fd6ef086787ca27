#include "ops/device/queue.h"

#include "ops/cuda/driver.h"
#include "ops/cuda/queue.h"
#include "ops/opencl/queue.h"

namespace foveal::ops::device {
namespace {

QueueMaker stand_in = nullptr;

}  // namespace

std::unique_ptr<Queue> open_queue(Device device) {
  if (std::unique_ptr<Queue> queue = stand_in != nullptr ? stand_in(device) : nullptr) {
    return queue;
  }
  return device.kind == Device::Kind::cuda ? cuda::open_queue(device.index)
                                           : opencl::open_queue(device.index);
}

int count_devices(Device::Kind kind) {
  switch (kind) {
    case Device::Kind::cuda: return cuda::Gpu::count();
    case Device::Kind::opencl: return static_cast<int>(opencl::list_adapters().size());
    default: return 1;
  }
}

void set_queue_maker(QueueMaker maker) { stand_in = maker; }

}  // namespace foveal::ops::device
