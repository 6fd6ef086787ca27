// Pillow's resize. Its weights have 22 bits, and rounding them to 16, as other fast resizers do,
// changes pixels. So each is split as 2048·high + low, and two taps at a time go through a pair of
// 16-bit multiplications.

#include <algorithm>
#include <cstring>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/pillow.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/batch-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

constexpr int kLowBits = 11;

/// The weights of two taps.
struct WeightPair {
  WeightPair(int first, int second)
      : high(pair_of(first >> kLowBits, second >> kLowBits)),
        low(pair_of(first & ((1 << kLowBits) - 1), second & ((1 << kLowBits) - 1))) {}

  std::int32_t high;
  std::int32_t low;
};

/// An output's weights as `count` pairs, after `lead` taps of zero.
void append_pairs(const Taps& taps, int output, int lead, int count,
                  AlignedVector<WeightPair>& pairs) {
  const auto weight = [&](int tap) {
    return tap >= 0 && tap < taps.count ? taps.fixed[taps.at(output, tap)] : 0;
  };
  for (int i = 0; i < count; ++i) {
    pairs.emplace_back(weight(2 * i - lead), weight(2 * i + 1 - lead));
  }
}

/// A sum of dot_pairs. NEON keeps its two halves apart until the end, which halves its work.
struct PairSum {
  HWY_INLINE PairSum() : first(hn::Zero(kI32)), second(hn::Zero(kI32)) {}

  HWY_INLINE void add(U8 samples, std::int32_t weights) {
    first = hn::ReorderWidenMulAccumulate(kI32, hn::BitCast(kI16, samples),
                                          hn::BitCast(kI16, hn::Set(kI32, weights)), first, second);
  }
  [[nodiscard]] HWY_INLINE I32 total() const { return hn::RearrangeToOddPlusEven(first, second); }

  I32 first;
  I32 second;
};

struct Sum {
  HWY_INLINE void add(U8 samples, WeightPair weights) {
    high.add(samples, weights.high);
    low.add(samples, weights.low);
  }

  [[nodiscard]] HWY_INLINE I32 rounded() const {
    const I32 sum = hn::Add(hn::ShiftLeft<kLowBits>(high.total()), low.total());
    return hn::ShiftRight<kPillowBits>(hn::Add(sum, hn::Set(kI32, 1 << (kPillowBits - 1))));
  }

  PairSum high;
  PairSum low;
};

class PillowXStage final : public RowStage {
 public:
  PillowXStage(RowSourcePtr source, const Taps& x, int last_row)
      : RowStage(std::move(source), x.outputs()),
        batch_(input(), last_row, x.count + 2),
        resized_(kBatchLines, width()) {
    // A pair starts at an even column, so that all outputs share the same pairs.
    const auto lead = [&](int output) { return (x.first[output] - x.lowest_index()) % 2; };
    for (int output = 0; output < width(); ++output) {
      int used = x.count;
      while (used > 1 && x.fixed[x.at(output, used - 1)] == 0) {
        --used;
      }
      pairs_ = std::max(pairs_, divide_up(lead(output) + used, 2));
    }
    for (int output = 0; output < width(); ++output) {
      starts_.push_back(x.first[output] - x.lowest_index() - lead(output));
      append_pairs(x, output, lead(output), pairs_, weights_);
    }
    columns_.resize(round_up(widest_strip(starts_) + 2 * pairs_, 16) / 2 * kColumnBytes);
  }

  void read(int y, const Planes& out) override {
    if (!batch_.holds(y)) {
      batch_.fill_from(y);
      for (int x = 0; x < width(); x += kStrip) {
        const int end = std::min(x + kStrip, width());
        widen_columns(starts_[x], starts_[end - 1] + 2 * pairs_ - starts_[x]);
        with_count<6>(pairs_, [&](auto pairs) HWY_ATTR { filter(x, end, pairs); });
        store_lines(x, end);
      }
    }
    for (int plane = 0; plane < planes(); ++plane) {
      std::memcpy(out[plane], resized_[batch_.line_of(y, plane)], width());
    }
  }

 private:
  static constexpr std::ptrdiff_t kColumnBytes = kBatchVectors * kBytes;

  void forget() override { batch_.forget(); }

  /// Fills `columns_` with a pair of 16-bit samples in each lane.
  void widen_columns(int first, int count) {
    constexpr std::uint8_t z = 0x80;
    const U8 left = hn::Dup128VecFromValues(kU8, 0, z, 1, z, 4, z, 5, z, 8, z, 9, z, 12, z, 13, z);
    const U8 right = hn::Add(left, hn::Set(kU8, 2));
    std::uint8_t* const columns = columns_.data();
    batch_.transpose(first, count, [&](std::ptrdiff_t quad, int vector, U8 bytes) HWY_ATTR {
      std::uint8_t* to = columns + 2 * quad * kColumnBytes + vector * kBytes;
      hn::Store(hn::TableLookupBytesOr0(bytes, left), kU8, to);
      hn::Store(hn::TableLookupBytesOr0(bytes, right), kU8, to + kColumnBytes);
    });
  }

  void filter(int begin, int end, auto pairs) {
    const int* const starts = starts_.data();
    const std::uint8_t* const columns = columns_.data();
    const WeightPair* weights = &weights_[static_cast<std::size_t>(begin) * pairs];
    std::int32_t* to = sums_.data();
    for (int x = begin, origin = starts[begin]; x < end; ++x, to += kBatchLines) {
      const std::uint8_t* column = columns + (starts[x] - origin) * (kColumnBytes / 2);
      std::array<Sum, kBatchVectors> sums{};
      for (int pair = 0; pair < pairs; ++pair, ++weights, column += kColumnBytes) {
        for (int vector = 0; vector < kBatchVectors; ++vector) {
          sums[vector].add(hn::Load(kU8, column + vector * kBytes), *weights);
        }
      }
      for (int vector = 0; vector < kBatchVectors; ++vector) {
        hn::Store(sums[vector].rounded(), kI32, to + vector * kLanes);
      }
    }
  }

  void store_lines(int begin, int end) {
    for (int vector = 0; vector < kBatchVectors; ++vector) {
      for (int x = begin; x < end; x += 16) {
        const std::int32_t* from = &sums_[(x - begin) * kBatchLines + vector * kLanes];
        const auto sum = [&](int i) HWY_ATTR { return hn::Load(kI32, from + i * kBatchLines); };
        const auto quad = [&](int i) HWY_ATTR {
          return pack_lanes(sum(i), sum(i + 1), sum(i + 2), sum(i + 3));
        };
        store_transposed({quad(0), quad(4), quad(8), quad(12)}, resized_[vector * kLanes] + x,
                         resized_.stride());
      }
    }
  }

  Batch batch_;
  Lines<std::uint8_t> resized_;
  int pairs_ = 0;
  AlignedVector<int> starts_;
  AlignedVector<WeightPair> weights_;
  AlignedVector<std::uint8_t> columns_;
  AlignedVector<std::int32_t> sums_ = AlignedVector<std::int32_t>(kStrip * kBatchLines);
};

class PillowYStage final : public RowStage {
 public:
  PillowYStage(RowSourcePtr source, const Taps& y)
      : RowStage(std::move(source)),
        y_(y),
        pairs_(divide_up(y.count, 2)),
        ring_(y.count * planes(), width()),
        rows_(2 * pairs_) {
    for (int output = 0; output < y.outputs(); ++output) {
      append_pairs(y, output, 0, pairs_, weights_);
    }
  }

  void read(int y, const Planes& out) override {
    for (int row = std::max(next_row_, y_.first[y]); row <= y_.index(y, y_.count - 1); ++row) {
      input().read(row, planes_of(ring_, row % y_.count * planes(), planes()));
      next_row_ = row + 1;
    }
    for (int tap = 0, slot = y_.first[y] % y_.count; tap < 2 * pairs_; ++tap) {
      rows_[tap] = ring_[slot * planes()];
      slot = slot + 1 == y_.count ? 0 : slot + 1;
    }
    for (int plane = 0; plane < planes(); ++plane) {
      with_count<3>(pairs_, [&](auto pairs) HWY_ATTR {
        filter(&weights_[static_cast<std::size_t>(y) * pairs], pairs, plane * ring_.stride(),
               out[plane]);
      });
    }
  }

 private:
  void forget() override { next_row_ = 0; }

  void filter(const WeightPair* weights, auto pairs, std::size_t offset, std::uint8_t* out) const {
    const std::uint8_t* const* const rows = rows_.data();
    for (std::ptrdiff_t x = 0, end = width(); x < end; x += kBytes) {
      std::array<Sum, 4> sums{};
      for (std::ptrdiff_t pair = 0; pair < pairs; ++pair) {
        const std::array samples = widen_pairs(hn::Load(kU8, rows[2 * pair] + offset + x),
                                               hn::Load(kU8, rows[2 * pair + 1] + offset + x));
        for (int i = 0; i < 4; ++i) {
          sums[i].add(samples[i], weights[pair]);
        }
      }
      hn::StoreU(
          pack_blocks(sums[0].rounded(), sums[1].rounded(), sums[2].rounded(), sums[3].rounded()),
          kU8, out + x);
    }
  }

  const Taps& y_;
  int pairs_;
  Lines<std::uint8_t> ring_;
  AlignedVector<const std::uint8_t*> rows_;
  AlignedVector<WeightPair> weights_;
  int next_row_ = 0;
};

RowSourcePtr pillow_x_stage(RowSourcePtr input, const Taps& x, int last_row) {
  return std::make_unique<PillowXStage>(std::move(input), x, last_row);
}

RowSourcePtr pillow_y_stage(RowSourcePtr input, const Taps& y) {
  return std::make_unique<PillowYStage>(std::move(input), y);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_pillow_x_stage(RowSourcePtr input, const Taps& x, int last_row) {
  return FOVEAL_DISPATCH(pillow_x_stage)(std::move(input), x, last_row);
}

RowSourcePtr make_pillow_y_stage(RowSourcePtr input, const Taps& y) {
  return FOVEAL_DISPATCH(pillow_y_stage)(std::move(input), y);
}

}  // namespace foveal::ops
#endif
