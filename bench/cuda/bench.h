#pragma once

#include "foveal/preprocess.h"
#include "ops/cuda/stream_queue.h"

namespace foveal::bench {

/// Random samples, finite if they are floats.
Image noise(const ImageSpec& spec);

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

/// Whether `tensor`, a batch on the host, has the reference kernel's bytes for `frame` at `index`.
bool equals_reference(const PreprocessOptions& options, const ImageView& frame,
                      const Tensor& tensor, std::size_t index);

}  // namespace foveal::bench
