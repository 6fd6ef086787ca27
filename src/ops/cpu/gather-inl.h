// Runs a ShuffleTable.

#if defined(FOVEAL_OPS_CPU_GATHER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_CPU_GATHER_INL_H
#undef FOVEAL_OPS_CPU_GATHER_INL_H
#else
#define FOVEAL_OPS_CPU_GATHER_INL_H
#endif

#include <algorithm>
#include <cstring>

#include "ops/cpu/blocks-inl.h"
#include "ops/cpu/rows.h"
#include "ops/cpu/shuffle_table.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// A table's pointers, held in registers while bytes are stored. `kWindows` is the table's count
/// of windows, or 0 for any.
template <int kWindows>
struct Shuffler {
  Shuffler(const ShuffleTable& table, const std::uint8_t* source)
      : row(source), offsets(table.offsets.data()), masks(table.masks.data()), any(table.windows) {}

  /// The vector that starts at block `block` of pair `pair`.
  [[nodiscard]] HWY_INLINE U8 collect(std::ptrdiff_t pair, int block) const {
    const int windows = kWindows > 0 ? kWindows : any;
    const auto window = [&](int w) HWY_ATTR {
      const std::ptrdiff_t entry = (pair * windows + w) * 2 + block;
      const U8 bytes = load_blocks(row + offsets[entry], row + offsets[entry + kBlocks - 1]);
      return hn::TableLookupBytesOr0(bytes, hn::Load(kU8, masks + entry * kBlock));
    };
    U8 collected = window(0);
    for (int w = 1; w < windows; ++w) {
      collected = hn::Or(collected, window(w));
    }
    return collected;
  }

  const std::uint8_t* row;
  const std::int32_t* offsets;
  const std::uint8_t* masks;
  int any;
};

/// Calls `use(shuffler)` with the quickest Shuffler for the table.
template <class Use>
HWY_INLINE void with_shuffler(const ShuffleTable& table, const std::uint8_t* row, int row_bytes,
                              const Use& use) {
  std::array<std::uint8_t, kBlock> short_row{};
  if (row_bytes < kBlock) {
    row = static_cast<const std::uint8_t*>(std::memcpy(short_row.data(), row, row_bytes));
  }
  switch (table.windows) {
    case 1: return use(Shuffler<1>(table, row));
    case 2: return use(Shuffler<2>(table, row));
    case 3: return use(Shuffler<3>(table, row));
    default: return use(Shuffler<0>(table, row));
  }
}

/// Collects a list of bytes from each row.
class ByteGather {
 public:
  ByteGather(std::vector<int> bytes, int row_bytes)
      : count_(static_cast<int>(bytes.size())),
        row_bytes_(row_bytes),
        run_start_(is_one_run(bytes) ? bytes.front() : -1),
        table_(in_whole_chunks(run_start_ < 0 ? std::move(bytes) : std::vector<int>()), row_bytes) {
  }

  void operator()(const std::uint8_t* row, std::uint8_t* out) const {
    if (run_start_ >= 0) {
      std::memcpy(out, row + run_start_, count_);
      return;
    }
    const int chunks = divide_up(count_, kChunk);
    with_shuffler(table_, row, row_bytes_, [&](const auto shuffler) HWY_ATTR {
      for (std::ptrdiff_t chunk = 0; chunk < chunks; ++chunk) {
        for (int block = 0; block < 2; block += kBlocks) {
          hn::StoreU(shuffler.collect(chunk, block), kU8, out + chunk * kChunk + block * kBlock);
        }
      }
    });
  }

 private:
  static bool is_one_run(const std::vector<int>& bytes) {
    return std::ranges::adjacent_find(bytes, [](int a, int b) { return b != a + 1; }) ==
           bytes.end();
  }

  static std::vector<int> in_whole_chunks(std::vector<int> bytes) {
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

  void operator()(const std::uint8_t* row, const Planes& planes) const {
    with_shuffler(table_, row, row_bytes_, [&](const auto shuffler) HWY_ATTR {
      const Planes out = planes;
      for (std::ptrdiff_t chunk = 0, chunks = chunks_; chunk < chunks; ++chunk) {
        for (int block = 0; block < 2; block += kBlocks) {
          const std::array vectors = transpose_words(
              {shuffler.collect(chunk * 4, block), shuffler.collect(chunk * 4 + 1, block),
               shuffler.collect(chunk * 4 + 2, block), shuffler.collect(chunk * 4 + 3, block)});
          for (int plane = 0; plane < kPlanes; ++plane) {
            hn::StoreU(vectors[plane], kU8, out[plane] + chunk * kChunk + block * kBlock);
          }
        }
      }
    });
  }

 private:
  template <class ByteOf>
  static std::vector<int> list_bytes(std::span<const int> columns, const ByteOf& byte_of) {
    std::vector<int> bytes(round_up<std::size_t>(columns.size(), kChunk) * 4, ShuffleTable::kAny);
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
