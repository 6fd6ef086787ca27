// Runs a ShuffleTable.

#if defined(FOVEAL_OPS_CPU_GATHER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_CPU_GATHER_INL_H
#undef FOVEAL_OPS_CPU_GATHER_INL_H
#else
#define FOVEAL_OPS_CPU_GATHER_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "core/formats.h"
#include "ops/cpu/blocks-inl.h"
#include "ops/cpu/rows.h"
#include "ops/cpu/shuffle_table.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// Some rows of a frame, and for each the one to prefetch meanwhile.
template <std::size_t kRows>
struct SourceRows {
  std::array<const std::uint8_t*, kRows> now;
  std::array<const std::uint8_t*, kRows> next;
};

/// A table's pointers, held in registers while bytes are stored. `kWindows` is the table's count
/// of windows, or 0 for any.
template <int kWindows, std::size_t kRows>
struct Shuffler {
  Shuffler(const ShuffleTable& table, const SourceRows<kRows>& source)
      : rows(source),
        offsets(table.offsets.data()),
        masks(table.masks.data()),
        any(table.windows) {}

  [[nodiscard]] int windows() const { return kWindows > 0 ? kWindows : any; }

  /// For each row, the vector that starts at block `block` of pair `pair`.
  [[nodiscard]] HWY_INLINE std::array<U8, kRows> collect(std::ptrdiff_t pair, int block) const {
    std::array<U8, kRows> collected;
    collected.fill(hn::Zero(kU8));
    for (int window = 0; window < windows(); ++window) {
      const std::ptrdiff_t entry = (pair * windows() + window) * 2 + block;
      const U8 mask = hn::Load(kU8, masks + entry * kBlock);
      for (std::size_t i = 0; i < kRows; ++i) {
        const std::uint8_t* row = rows.now[i];
        const U8 bytes = load_blocks(row + offsets[entry], row + offsets[entry + kBlocks - 1]);
        collected[i] = hn::Or(collected[i], hn::TableLookupBytesOr0(bytes, mask));
      }
    }
    return collected;
  }

  /// Prefetches where both blocks of a pair start.
  HWY_INLINE void prefetch(std::ptrdiff_t pair) const {
    for (const std::uint8_t* row : rows.next) {
      __builtin_prefetch(row + offsets[pair * windows() * 2]);
      __builtin_prefetch(row + offsets[pair * windows() * 2 + 1]);
    }
  }

  SourceRows<kRows> rows;
  const std::int32_t* offsets;
  const std::uint8_t* masks;
  int any;
};

/// Calls `use(shuffler)` with the quickest Shuffler for the table.
template <std::size_t kRows, class Use>
HWY_INLINE void with_shuffler(const ShuffleTable& table, SourceRows<kRows> rows, int row_bytes,
                              const Use& use) {
  std::array<std::array<std::uint8_t, kBlock>, kRows> short_rows{};
  for (std::size_t i = 0; i < kRows && row_bytes < kBlock; ++i) {
    std::memcpy(short_rows[i].data(), rows.now[i], row_bytes);
    rows.now[i] = short_rows[i].data();
  }
  switch (table.windows) {
    case 1: return use(Shuffler<1, kRows>(table, rows));
    case 2: return use(Shuffler<2, kRows>(table, rows));
    default: return use(Shuffler<0, kRows>(table, rows));
  }
}

/// Collects a list of bytes from each row.
class ByteGather {
 public:
  ByteGather(AlignedVector<int> bytes, int row_bytes)
      : count_(static_cast<int>(bytes.size())),
        row_bytes_(row_bytes),
        run_start_(is_one_run(bytes) ? bytes.front() : -1),
        table_(in_whole_chunks(run_start_ < 0 ? std::move(bytes) : AlignedVector<int>()),
               row_bytes) {}

  void operator()(const std::uint8_t* row, const std::uint8_t* next, std::uint8_t* out) const {
    if (run_start_ >= 0) {
      std::memcpy(out, row + run_start_, count_);
      return;
    }
    const int chunks = divide_up(count_, kChunk);
    with_shuffler<1>(table_, {{row}, {next}}, row_bytes_, [&](const auto shuffler) HWY_ATTR {
      for (std::ptrdiff_t chunk = 0; chunk < chunks; ++chunk) {
        shuffler.prefetch(chunk);
        for (int block = 0; block < 2; block += kBlocks) {
          hn::StoreU(shuffler.collect(chunk, block)[0], kU8, out + chunk * kChunk + block * kBlock);
        }
      }
    });
  }

 private:
  static bool is_one_run(const AlignedVector<int>& bytes) {
    return std::ranges::adjacent_find(bytes, [](int a, int b) { return b != a + 1; }) ==
           bytes.end();
  }

  static AlignedVector<int> in_whole_chunks(AlignedVector<int> bytes) {
    bytes.resize(round_up<std::size_t>(bytes.size(), kChunk), ShuffleTable::kAny);
    return bytes;
  }

  int count_;
  int row_bytes_;
  int run_start_;
  ShuffleTable table_;
};

/// Collects `kPlanes` samples of a list of columns from each row, into a plane for each.
///
/// A block takes four columns, as four bytes of each plane, so that one window serves all planes.
/// Four such blocks, transposed, are 16 columns of each plane.
template <int kPlanes>
class PixelGather {
 public:
  /// `byte_of(column, plane)` is an offset into the row.
  template <class ByteOf>
  PixelGather(std::span<const int> columns, int row_bytes, const ByteOf& byte_of)
      : chunks_(divide_up(static_cast<int>(columns.size()), kChunk)),
        row_bytes_(row_bytes),
        table_(list_bytes(columns, byte_of), row_bytes) {}

  /// Plane i is sample `order[i]` of a packed pixel.
  PixelGather(std::span<const int> columns, const ImageSpec& frame, std::span<const int> order)
      : PixelGather(
            columns, row_bytes(frame),
            [&, step = channel_count(frame.format)](int x, int i) { return x * step + order[i]; }) {
  }

  /// Calls `use(i, vectors)` for each vector's worth of columns from the i-th on, where
  /// `vectors[row][plane]` holds them.
  template <std::size_t kRows, class Use>
  HWY_INLINE void for_each(const SourceRows<kRows>& rows, const Use& use) const {
    with_shuffler(table_, rows, row_bytes_, [&](const auto shuffler) HWY_ATTR {
      const Use local_use = use;
      for (std::ptrdiff_t chunk = 0, chunks = chunks_; chunk < chunks; ++chunk) {
        shuffler.prefetch(chunk * 4);
        if (shuffler.windows() > 1) {
          shuffler.prefetch(chunk * 4 + 2);
        }
        for (int block = 0; block < 2; block += kBlocks) {
          const auto quad = [&](int i) HWY_ATTR { return shuffler.collect(chunk * 4 + i, block); };
          const std::array quads{quad(0), quad(1), quad(2), quad(3)};
          std::array<std::array<U8, 4>, kRows> vectors{};
          for (std::size_t row = 0; row < kRows; ++row) {
            vectors[row] =
                transpose_words({quads[0][row], quads[1][row], quads[2][row], quads[3][row]});
          }
          local_use(chunk * kChunk + block * kBlock, vectors);
        }
      }
    });
  }

  void operator()(const std::uint8_t* row, const std::uint8_t* next, const Planes& out) const {
    for_each<1>({{row}, {next}}, [out](std::ptrdiff_t i, const auto& vectors) HWY_ATTR {
      for (int plane = 0; plane < kPlanes; ++plane) {
        hn::StoreU(vectors[0][plane], kU8, out[plane] + i);
      }
    });
  }

 private:
  template <class ByteOf>
  static AlignedVector<int> list_bytes(std::span<const int> columns, const ByteOf& byte_of) {
    AlignedVector<int> bytes(round_up<std::size_t>(columns.size(), kChunk) * 4, ShuffleTable::kAny);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::size_t pair = i / kChunk * 4 + i % kBlock / 4;
      const std::size_t block = pair * 2 + i % kChunk / kBlock;
      for (int plane = 0; plane < kPlanes; ++plane) {
        bytes[block * kBlock + plane * 4 + i % 4] = byte_of(columns[i], plane);
      }
    }
    return bytes;
  }

  int chunks_;
  int row_bytes_;
  ShuffleTable table_;
};

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
