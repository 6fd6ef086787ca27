// Times batches of frames on the GPU to tensors of f32, beside a copy and PyTorch.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "bench.h"
#include "core/fail.h"
#include "core/formats.h"
#include "ops/cuda/transfer.h"
#include "ops/device/fused.h"
#include "ops/device/preprocessor.h"

namespace foveal::bench {
namespace {

using ops::cuda::Gpu;
using ops::cuda::Handle;
using ops::cuda::StreamQueue;

constexpr double kShareOfCopy = 0.6;
constexpr double kLeadOverPyTorch = 3;

struct TimedJob {
  /// As in_pytorch.py knows the steps.
  std::string_view steps;
  ImageSpec frame;
  PreprocessOptions options;
  /// Whether `kShareOfCopy` is its target.
  bool is_bound_by_memory;
};

std::vector<TimedJob> timed_jobs() {
  const PreprocessOptions letterbox{
      .size = {640, 640}, .fit = Fit::letterbox, .pad = {114, 114, 114}, .divisor = 255};
  const PreprocessOptions torchvision{.size = {224, 224},
                                      .fit = Fit::crop,
                                      .crop_pct = 0.875,
                                      .resize = Resize::pillow_bilinear,
                                      .divisor = 255,
                                      .mean = {0.485F, 0.456F, 0.406F},
                                      .std = {0.229F, 0.224F, 0.225F}};
  std::vector<TimedJob> jobs;
  for (const PixelFormat format : {PixelFormat::bgr, PixelFormat::nv12}) {
    // At a third of the size each output is one pixel, and at a half it blends four.
    jobs.push_back({"letterbox", {format, 1920, 1080}, letterbox, true});
    jobs.push_back({"letterbox", {format, 1280, 720}, letterbox, true});
    jobs.push_back({"torchvision", {format, 1920, 1080}, torchvision, false});
  }
  return jobs;
}

/// Passes all on, and keeps the launches, so that they can be timed without the host's planning.
class RecordingQueue final : public ops::device::Queue {
 public:
  explicit RecordingQueue(StreamQueue& queue) : queue_(queue) {}

  [[nodiscard]] Device device() const override { return queue_.device(); }
  [[nodiscard]] std::string description() const override { return queue_.description(); }
  [[nodiscard]] bool reaches(Memory memory) const override { return queue_.reaches(memory); }
  std::size_t borrow(const void* address, std::size_t size) override {
    return queue_.borrow(address, size);
  }
  [[nodiscard]] std::unique_ptr<ops::device::Buffer> allocate(std::size_t size) override {
    return queue_.allocate(size);
  }
  void launch(const ops::device::Launch& launch) override {
    launches.push_back(launch);
    queue_.launch(launch);
  }
  void finish() override { queue_.finish(); }

  std::vector<ops::device::Launch> launches;

 private:
  StreamQueue& queue_;
};

/// Milliseconds for one `work`, between events around `repeats` of them. The median of five such
/// rounds leaves out a first one in which the GPU's clock is still rising.
double time_on(StreamQueue& queue, int repeats, const std::function<void()>& work) {
  const auto elapsed =
      ops::cuda::driver().library.function<int(float*, Handle, Handle)>("cuEventElapsedTime");
  const Gpu& gpu = queue.gpu();
  const Gpu::Current current(gpu);
  std::array<Handle, 2> events{};
  for (Handle& event : events) {
    gpu.check(current->cuEventCreate(&event, 0), "create an event");
  }
  std::vector<float> rounds(std::min(repeats, 5));
  for (float& ms : rounds) {
    gpu.check(current->cuEventRecord(events[0], queue.stream()), "record an event");
    for (int i = 0; i < repeats; ++i) {
      work();
    }
    gpu.check(current->cuEventRecord(events[1], queue.stream()), "record an event");
    queue.finish();
    gpu.check(elapsed(&ms, events[0], events[1]), "time its work");
  }
  for (Handle event : events) {
    gpu.check(current->cuEventDestroy_v2(event), "destroy an event");
  }
  std::ranges::sort(rounds);
  return static_cast<double>(rounds[rounds.size() / 2]) / repeats;
}

/// In GB/s, counting each byte as read and as written. A whole batch's copy outgrows any cache.
double copy_bandwidth(StreamQueue& queue, const Workload& workload) {
  const std::size_t size = std::size_t{8 << 20} * workload.frames;
  const ops::cuda::OwnedMemory from = queue.gpu().allocate(size);
  const ops::cuda::OwnedMemory to = queue.gpu().allocate(size);
  queue.zero(from.get(), size);
  const double ms =
      time_on(queue, workload.repeats, [&] { queue.copy(to.get(), from.get(), size); });
  return 2e-6 * static_cast<double>(size) / ms;
}

/// The rows of a frame that have weight in the result. They count from the first column that is
/// needed to the last, since each 32-byte sector between those holds such a pixel.
std::size_t bytes_to_read(const ops::Plan& plan) {
  const ops::Taps& taps = plan.pixels.resize.y;
  std::set<int> rows;
  std::set<int> chroma_rows;
  for (int y = 0; y < taps.outputs(); ++y) {
    for (int tap = 0; tap < taps.count; ++tap) {
      if (taps.weights[taps.at(y, tap)] != 0) {
        rows.insert(taps.index(y, tap));
        chroma_rows.insert(taps.index(y, tap) / 2);
      }
    }
  }
  ImageSpec frame = plan.pixels.frame;
  frame.width = ops::device::window_of(plan.pixels).width;
  return rows.size() * row_bytes(frame) +
         (plane_count(frame.format) > 1 ? chroma_rows.size() * row_bytes(frame, 1) : 0);
}

/// Milliseconds for each job's batch, or nothing if there is no PyTorch with CUDA.
std::vector<double> pytorch_ms(std::span<const TimedJob> jobs, const Workload& workload) {
  setenv("FOVEAL_BENCH_DIR", FOVEAL_BENCH_DIR, /*overwrite=*/0);
  std::string command = fmt::format(R"("${}" "$FOVEAL_BENCH_DIR/in_pytorch.py" {} {})",
                                    "{PYTHON:-python3}", workload.frames, workload.repeats);
  for (const TimedJob& job : jobs) {
    command += fmt::format(" {},{},{},{}", job.steps, name(job.frame.format), job.frame.width,
                           job.frame.height);
  }
  std::FILE* output = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  if (output == nullptr) {
    return {};
  }
  std::vector<double> times;
  for (std::array<char, 64> line{}; std::fgets(line.data(), line.size(), output) != nullptr;) {
    times.push_back(std::strtod(line.data(), nullptr));
  }
  return pclose(output) == 0 && times.size() == jobs.size() ? times : std::vector<double>();
}

std::string_view verdict(bool is_met) { return is_met ? "met" : "MISSED"; }

/// `theirs` is PyTorch's time, or 0.
bool time_job(StreamQueue& queue, const TimedJob& job, const Workload& workload, double copy_speed,
              double theirs) {
  const PreprocessOptions& options = job.options;
  const Image frame = noise(job.frame);
  std::vector<Image> frames(workload.frames);
  std::vector<ops::Piece> pieces;
  for (Image& copy : frames) {
    copy = upload(frame, queue);
    pieces.push_back({copy});
  }
  const Tensor out =
      ops::cuda::allocate_tensor(queue.gpu().index(), DType::f32,
                                 {workload.frames, 3, options.size.height, options.size.width});
  std::vector<Geometry> geometries(frames.size());
  RecordingQueue recorder(queue);
  ops::device::Preprocessor preprocessor(options, recorder);
  const auto call = [&] {
    Stopwatch unused;
    recorder.launches.clear();
    preprocessor.run(pieces, out, geometries, unused, /*waits=*/false);
  };
  call();
  const double call_ms = time_on(queue, workload.repeats, call);
  const double kernel_ms = time_on(queue, workload.repeats, [&] {
    for (const ops::device::Launch& launch : recorder.launches) {
      queue.launch(launch);
    }
  });

  const Tensor got = ops::cuda::to_host(out);
  const double read =
      1e-6 * static_cast<double>(frames.size() * bytes_to_read({options, frame, {}}));
  const double written = 1e-6 * static_cast<double>(got.bytes().size());
  const double share = (read + written) / kernel_ms / copy_speed;
  fmt::print(stdout, "{} from {}, {} frames: {:.1f} MB must be read and {:.1f} MB written\n",
             job.steps, describe(job.frame), frames.size(), read, written);
  fmt::print(stdout, "  kernels     {:.3f} ms, {:.0f} % of the copy's bandwidth{}\n", kernel_ms,
             100 * share,
             job.is_bound_by_memory ? fmt::format("; {:.0f} % is {}", 100 * kShareOfCopy,
                                                  verdict(share >= kShareOfCopy))
                                    : "");
  fmt::print(stdout, "  whole call  {:.3f} ms\n", call_ms);
  if (theirs > 0) {
    fmt::print(stdout, "  PyTorch     {:.3f} ms, {:.1f}x the whole call; {:.0f}x is {}\n", theirs,
               theirs / call_ms, kLeadOverPyTorch, verdict(theirs >= kLeadOverPyTorch * call_ms));
  } else {
    fmt::print(stdout, "  PyTorch     not measured\n");
  }
  const bool is_right = equals_reference(options, frame, got, 0) &&
                        equals_reference(options, frame, got, frames.size() - 1);
  fmt::print(stdout, "  the tensor {} the reference kernel's\n",
             is_right ? "equals" : "DIFFERS from");
  return is_right;
}

}  // namespace

bool time_preprocessor(StreamQueue& queue, const Workload& workload) {
  const std::vector jobs = timed_jobs();
  std::vector theirs = workload.with_pytorch ? pytorch_ms(jobs, workload) : std::vector<double>();
  theirs.resize(jobs.size());
  const double copy_speed = copy_bandwidth(queue, workload);
  fmt::print(stdout, "copy on the GPU: {:.0f} GB/s, read and written\n", copy_speed);
  bool passes = true;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    passes &= time_job(queue, jobs[i], workload, copy_speed, theirs[i]);
  }
  return passes;
}

}  // namespace foveal::bench
