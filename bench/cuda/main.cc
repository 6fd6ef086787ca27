// Checks the CUDA kernels against the reference and the host's build of them, and times them.

#include <algorithm>

#include "bench.h"
#include "core/fail.h"
#include "core/formats.h"
#include "ops/cuda/queue.h"
#include "ops/device/host_queue.h"

namespace foveal {

/// In place of the library's, which would bring OpenCL with it.
std::unique_ptr<ops::device::Queue> ops::device::open_queue(Device device) {
  return device.kind == Device::Kind::cuda ? cuda::open_queue(device.index) : open_host_queue();
}

Image bench::upload(const Image& image, ops::cuda::StreamQueue& queue) {
  const std::size_t size = buffer_size(image);
  const ops::cuda::OwnedMemory pinned = queue.gpu().allocate_pinned(size);
  const ops::cuda::OwnedMemory memory = queue.gpu().allocate(size);
  std::copy_n(image.row(0), size, pinned.get());
  queue.copy(memory.get(), pinned.get(), size);
  queue.finish();
  MutableImageView view = MutableImageView::over(image, memory.get(), size);
  view.memory = Memory::cuda;
  return {view, [memory] {}};
}

namespace {

constexpr int kNoGpu = 77;
constexpr std::string_view kUsage =
    "usage: foveal_cuda_bench [--check | --brief | --profile]\n"
    "  --check    only checks\n"
    "  --brief    checks, and goes once through the timing with one frame, for a sanitizer\n"
    "  --profile  only goes once through the timing, for a profiler\n"
    "It exits with 1 if a check fails, and with 77 if there is no GPU. $PYTHON, or python3, runs\n"
    "PyTorch, and $CUDA_VISIBLE_DEVICES chooses the GPU.\n";

int run(std::string_view mode) {
  std::optional<ops::cuda::StreamQueue> queue;
  try {
    queue.emplace(0);
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return kNoGpu;
  }
  const int driver = ops::cuda::driver().version;
  fmt::print(stdout, "{} (sm_{}), with a driver for CUDA {}.{}\n", queue->description(),
             queue->gpu().capability(), driver / 1000, driver % 1000 / 10);
  if (mode == "--profile") {
    return bench::time_preprocessor(*queue, {.repeats = 1, .with_pytorch = false}) ? 0 : 1;
  }
  bool passes = bench::check_preprocessor(*queue);
  passes &= bench::check_operators(*queue);
  if (mode != "--check") {
    passes &= bench::time_preprocessor(
        *queue, mode == "--brief" ? bench::Workload{1, 1, false} : bench::Workload{});
  }
  return passes ? 0 : 1;
}

}  // namespace
}  // namespace foveal

int main(int count, char** arguments) try {
  const std::string_view mode = count > 1 ? arguments[1] : "";
  if (count > 2 || (count == 2 && mode != "--check" && mode != "--brief" && mode != "--profile")) {
    fmt::print(stderr, "{}", foveal::kUsage);
    return 2;
  }
  return foveal::run(mode);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
