#include "ops/cpu/fused.h"

#include <algorithm>
#include <cstring>

#include "core/formats.h"
#include "core/parallel.h"
#include "foveal/simd.h"
#include "ops/cpu/rows.h"
#include "ops/cpu/unrounded.h"
#include "ops/fit.h"

namespace foveal::ops {
namespace {

/// One thread's chain of row sources.
class Worker {
 public:
  Worker(const Plan& plan, TensorWriter& writer)
      : plan_(plan),
        source_(make_resizer(plan.pixels)),
        writer_(writer),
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
      writer_.write(row_, plan_.geometry.tensor.width, out, content.y + y);
    }
    const int padded = plan_.geometry.tensor.height - content.height;
    for (int y = share(padded, part); y < share(padded, part + 1); ++y) {
      writer_.write(padding_, plan_.geometry.tensor.width, out,
                    y < content.y ? y : y + content.height);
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
  TensorWriter& writer_;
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

using Writers = std::vector<std::unique_ptr<TensorWriter>>;

Writers make_writers(const Plan& plan, int count) {
  Writers writers(count);
  std::ranges::generate(writers, [&] { return make_writer(plan); });
  return writers;
}

/// The workers for one plan, of which there are no more than writers.
class Crew {
 public:
  Crew(const Plan& plan, const Writers& writers)
      : parts_(std::min<int>(std::ssize(writers), threads_worth_waking(plan))) {
    for (int i = 0; i < parts_; ++i) {
      if (plan.pixels.resize.is_unrounded) {
        unrounded_.emplace_back(plan);
      } else {
        workers_.emplace_back(plan, *writers[i]);
      }
    }
  }

  void run(const ImageView& frame, const TensorRows& out) {
    parallel_for(parts_, [&](int part) {
      workers_.empty() ? unrounded_[part].run(frame, out, part, parts_)
                       : workers_[part].run(frame, out, part, parts_);
    });
  }

 private:
  int parts_;
  /// One of these is empty.
  AlignedVector<Worker> workers_;
  AlignedVector<UnroundedWorker> unrounded_;
};

class CpuKernel final : public Kernel {
 public:
  CpuKernel(const Plan& plan, int threads)
      : writers_(make_writers(plan, std::min(threads, threads_worth_waking(plan)))),
        crew_(plan, writers_) {}

  void run(const ImageView& frame, const TensorRows& out) override { crew_.run(frame, out); }

 private:
  Writers writers_;
  Crew crew_;
};

}  // namespace

std::unique_ptr<Kernel> make_cpu_kernel(const Plan& plan, int threads) {
  return std::make_unique<CpuKernel>(plan, threads);
}

bool BoxKernel::applies() const { return options_.steps.empty() && simd_target() != "reference"; }

Geometry BoxKernel::run(const Piece& piece, const TensorView& out, std::int64_t index,
                        std::int64_t count) {
  const auto& [frame, region] = piece;
  foveal::validate(frame);
  require_supported(options_, frame);
  if (target_ != simd_target() ||
      fit_frame(options_, frame.size(), region).tensor.width > widest_->geometry.tensor.width) {
    auto plan = std::make_unique<const Plan>(options_, frame, region);
    writers_ = make_writers(*plan, threads_);
    widest_ = std::move(plan);
    target_ = simd_target();
  }
  const TableArena::Scope scope(arena_);
  const Plan plan(options_, frame, region, widest_->elements);
  Crew(plan, writers_).run(frame, rows_of(out, index, count, plan));
  return plan.geometry;
}

}  // namespace foveal::ops
