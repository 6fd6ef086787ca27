// Reads a picture whose rows are the frame's columns. An ordinary reader takes a band of those
// columns from each of the frame's rows, and the band is transposed.

#include <algorithm>
#include <cstring>
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/turn.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/blocks-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

constexpr int kBand = 128;
constexpr int kTile = 16;

/// Reads 16 lines of a vector each, and writes a line of 16 bytes for each of their columns.
HWY_INLINE void transpose_tile(const std::uint8_t* in, std::size_t in_stride, std::uint8_t* out,
                               std::size_t out_stride) {
  std::array<U8, kTile> lines{};
  for (int i = 0; i < kTile; ++i) {
    lines[i] = hn::Load(kU8, in + i * in_stride);
  }
  // Each perfect shuffle moves one bit of a byte's line number into its column number.
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    const std::array<U8, kTile> before = lines;
    for (int i = 0; i < kTile / 2; ++i) {
      lines[2 * i] = hn::InterleaveLower(kU8, before[i], before[i + kTile / 2]);
      lines[2 * i + 1] = hn::InterleaveUpper(kU8, before[i], before[i + kTile / 2]);
    }
  }
  for (int i = 0; i < kTile; ++i) {
    store_blocks(lines[i], out + i * out_stride, out + (i + kBytes - kTile) * out_stride);
  }
}

/// The picture's rows that some output reads, in order.
AlignedVector<int> rows_in_use(const Taps& y) {
  AlignedVector<int> rows;
  for (int output = 0; output < y.outputs(); ++output) {
    const int first = std::max(y.index(output, 0), rows.empty() ? 0 : rows.back() + 1);
    for (int row = first; row <= y.index(output, y.count - 1); ++row) {
      rows.push_back(row);
    }
  }
  return rows;
}

class TurnedReader final : public RowSource {
 public:
  TurnedReader(AlignedVector<int> rows, AlignedVector<RowSourcePtr> readers,
               AlignedVector<int> frame_rows)
      : RowSource(std::ssize(frame_rows), readers.front()->planes()),
        rows_(std::move(rows)),
        readers_(std::move(readers)),
        frame_rows_(std::move(frame_rows)),
        tiles_(kTile * planes(), kBand),
        band_(kBand * planes(), width()) {}

  void start(const ImageView& frame) override {
    for (const RowSourcePtr& reader : readers_) {
      reader->start(frame);
    }
    held_ = -1;
  }

  void read(int y, const Planes& out) override {
    const auto index = static_cast<int>(std::ranges::lower_bound(rows_, y) - rows_.begin());
    if (std::exchange(held_, index / kBand) != index / kBand) {
      fill_band(*readers_[held_]);
    }
    for (int plane = 0; plane < planes(); ++plane) {
      std::memcpy(out[plane], band_[plane * kBand + index % kBand], width());
    }
  }

 private:
  void fill_band(RowSource& reader) {
    constexpr int kRowsAhead = 4;
    for (int x = 0; x < width(); x += kTile) {
      for (int i = 0; i < std::min(kTile, width() - x); ++i) {
        reader.expect(frame_rows_[std::min(x + i + kRowsAhead, width() - 1)]);
        reader.read(frame_rows_[x + i], planes_of(tiles_, i * planes(), planes()));
      }
      for (int plane = 0; plane < planes(); ++plane) {
        for (int line = 0; line < reader.width(); line += kBytes) {
          transpose_tile(tiles_[plane] + line, planes() * tiles_.stride(),
                         band_[plane * kBand + line] + x, band_.stride());
        }
      }
    }
  }

  AlignedVector<int> rows_;
  /// One for each band of `rows_`.
  AlignedVector<RowSourcePtr> readers_;
  /// For each listed column of the picture.
  AlignedVector<int> frame_rows_;
  Lines<std::uint8_t> tiles_;
  Lines<std::uint8_t> band_;
  int held_ = -1;
};

RowSourcePtr turned_reader(const PixelPlan& plan, std::span<const int> columns) {
  AlignedVector<int> rows = rows_in_use(plan.resize.y);
  AlignedVector<RowSourcePtr> readers;
  for (std::size_t first = 0; first < rows.size(); first += kBand) {
    AlignedVector<int> band(std::min<std::size_t>(kBand, rows.size() - first));
    for (std::size_t i = 0; i < band.size(); ++i) {
      band[i] = plan.orientation.frame_x(rows[first + i]);
    }
    readers.push_back(make_reader(plan.frame, plan.color, band));
  }
  AlignedVector<int> frame_rows(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    frame_rows[i] = plan.orientation.frame_y(columns[i]);
  }
  return std::make_unique<TurnedReader>(std::move(rows), std::move(readers), std::move(frame_rows));
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_turned_reader(const PixelPlan& plan, std::span<const int> columns) {
  return FOVEAL_DISPATCH(turned_reader)(plan, columns);
}

}  // namespace foveal::ops
#endif
