#include "ops/cpu/fused.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"
#include "ops/cpu/rows.h"
#include "ops/cpu/unrounded.h"
#include "ops/cpu/writer.h"

namespace foveal::ops {
namespace {

/// One thread's chain of row sources.
class Worker {
 public:
  explicit Worker(const Plan& plan)
      : plan_(plan),
        source_(make_resizer(plan.pixels)),
        writer_(make_writer(plan)),
        lines_(2 * plan.channels(), plan.geometry.tensor.width),
        row_(planes_of(lines_, 0, plan.channels())),
        padding_(planes_of(lines_, plan.channels(), plan.channels())) {
    for (int channel = 0; channel < plan.channels(); ++channel) {
      std::memset(row_[channel], plan.options.pad[channel], plan.geometry.tensor.width);
      std::memset(padding_[channel], plan.options.pad[channel], plan.geometry.tensor.width);
      content_[channel] = row_[channel] + plan.content.x;
    }
  }

  /// Writes the `part`-th of `parts` equal shares of the content and of the padding.
  void run(const ImageView& frame, const TensorRows& out, int part, int parts) {
    const Rect& content = plan_.content;
    const auto share = [&](std::int64_t rows, int i) { return static_cast<int>(rows * i / parts); };
    source_->start(frame);
    for (int y = share(content.height, part); y < share(content.height, part + 1); ++y) {
      read_row(y);
      writer_->write(row_, out, content.y + y);
    }
    const int padded = plan_.geometry.tensor.height - content.height;
    for (int y = share(padded, part); y < share(padded, part + 1); ++y) {
      writer_->write(padding_, out, y < content.y ? y : y + content.height);
    }
  }

 private:
  void read_row(int y) {
    const int width = plan_.content.width;
    const int overrun = std::min(kChunk, plan_.geometry.tensor.width - plan_.content.x - width);
    source_->read(y, content_);
    for (int channel = 0; channel < plan_.channels(); ++channel) {
      if (channel >= source_->planes()) {
        std::memcpy(content_[channel], content_[0], width);
      } else if (overrun > 0) {
        std::memset(content_[channel] + width, plan_.options.pad[channel], overrun);
      }
    }
  }

  const Plan& plan_;
  RowSourcePtr source_;
  std::unique_ptr<TensorWriter> writer_;
  Lines<std::uint8_t> lines_;
  Planes row_;
  Planes padding_;
  Planes content_{};
};

/// Waking a thread takes tens of microseconds, so each needs about a tenth of a millisecond's work.
int threads_worth_waking(const Plan& plan) {
  constexpr std::int64_t kPixelsForEach = 400'000;
  if (plan.options.tile_rows > 0) {
    return std::max(plan.content.height / plan.options.tile_rows, 1);
  }
  const auto pixels_read = [](const Taps& taps) {
    return std::min<std::int64_t>(taps.at(taps.outputs(), 0),
                                  taps.highest_index() - taps.lowest_index() + 1);
  };
  const std::int64_t pixels =
      pixels_read(plan.pixels.resize.x) * pixels_read(plan.pixels.resize.y) +
      std::int64_t{plan.geometry.tensor.width} * plan.geometry.tensor.height;
  return static_cast<int>(
      std::clamp<std::int64_t>(pixels / kPixelsForEach, 1, plan.content.height));
}

template <class Part>
class CpuKernel final : public Kernel {
 public:
  CpuKernel(const Plan& plan, int threads) {
    for (int i = std::min(threads, threads_worth_waking(plan)); i > 0; --i) {
      workers_.push_back(std::make_unique<Part>(plan));
    }
  }

  void run(const ImageView& frame, const TensorRows& out) override {
    const auto parts = static_cast<int>(workers_.size());
    parallel_for(parts, [&](int part) { workers_[part]->run(frame, out, part, parts); });
  }

 private:
  std::vector<std::unique_ptr<Part>> workers_;
};

}  // namespace

std::unique_ptr<Kernel> make_cpu_kernel(const Plan& plan, int threads) {
  if (plan.pixels.resize.is_unrounded) {
    return std::make_unique<CpuKernel<UnroundedWorker>>(plan, threads);
  }
  return std::make_unique<CpuKernel<Worker>>(plan, threads);
}

}  // namespace foveal::ops
