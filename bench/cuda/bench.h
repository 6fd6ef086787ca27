#pragma once

#include "bringup/selftest/kernel_cases.h"
#include "ops/cuda/stream_queue.h"

namespace foveal::bench {

using selftest::equals_reference;
using selftest::noise;

/// A copy in the GPU's memory, with packed rows.
Image upload(const Image& image, ops::cuda::StreamQueue& queue);

/// Each prints a line for each case that fails, and returns whether none did.
bool check_preprocessor(ops::cuda::StreamQueue& queue);
bool check_operators(ops::cuda::StreamQueue& queue);

struct Workload {
  int frames = 32;
  int repeats = 50;
  bool with_pytorch = true;
};

/// Prints the figures, and returns whether the timed batches equal the reference.
bool time_preprocessor(ops::cuda::StreamQueue& queue, const Workload& workload);

}  // namespace foveal::bench
