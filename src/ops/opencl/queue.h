#pragma once

#include <vector>

#include "ops/device/queue.h"
#include "ops/opencl/api.h"

namespace foveal::ops::opencl {

struct Adapter {
  std::string name;
  std::string version;
  bool is_cpu = false;
  bool is_gpu = false;
  cl_device_id handle = nullptr;
};

/// Those of all platforms, by their index.
std::vector<Adapter> list_adapters();

std::unique_ptr<device::Queue> open_queue(int index);

}  // namespace foveal::ops::opencl
