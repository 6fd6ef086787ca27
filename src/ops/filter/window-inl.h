// The sum, minimum or maximum over a sliding window, without visiting all that is in it.

#if defined(FOVEAL_OPS_FILTER_WINDOW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_FILTER_WINDOW_INL_H
#undef FOVEAL_OPS_FILTER_WINDOW_INL_H
#else
#define FOVEAL_OPS_FILTER_WINDOW_INL_H
#endif

#include <optional>
#include <utility>

#include "ops/filter/ring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

enum class Fold { sum, min, max };

/// Rows to be folded into one, sample by sample.
template <class T>
using Terms = std::span<const T* const>;

template <Fold kFold, class T>
HWY_INLINE Quad<T> fold_at(Terms<T> terms, std::ptrdiff_t x) {
  Quad<T> result = Quad<T>::load(terms[0] + x);
  for (const T* term : terms.subspan(1)) {
    const Quad<T> next = Quad<T>::load(term + x);
    result = Quad<T>::of([&](int i) HWY_ATTR {
      if constexpr (kFold == Fold::sum) {
        return hn::Add(result.parts[i], next.parts[i]);
      } else if constexpr (kFold == Fold::min) {
        return hn::Min(result.parts[i], next.parts[i]);
      } else {
        return hn::Max(result.parts[i], next.parts[i]);
      }
    });
  }
  return result;
}

/// A term may be `line` itself, or start further along it.
template <Fold kFold, class T>
HWY_NOINLINE void fold(Terms<T> terms, std::ptrdiff_t count, T* line) {
  const auto run = [&](const auto held) HWY_ATTR {
    for (std::ptrdiff_t x = 0; x < count; x += 4 * kLanesOf<T>) {
      store(fold_at<kFold, T>(held, x), line + x);
    }
  };
  // The commonest counts keep their pointers in registers.
  switch (terms.size()) {
    case 2:
      return run(std::array{terms[0], terms[1]});
    case 4:
      return run(std::array{terms[0], terms[1], terms[2], terms[3]});
    default:
      return run(terms);
  }
}

/// Collects the terms of a fold, of which some may be windows along a row.
template <Fold kFold, class T>
class TermList {
 public:
  TermList(Arena& arena, const BorderedRows<T>& rows, Size kernel)
      : channels_(rows.channels()),
        levels_(rows.new_lines(kFold == Fold::sum ? kMostLevels : 1)),
        terms_(arena.take<const T*>(kernel.height + 3 * kMostLevels + kMostSteps)) {}

  void add(const T* row) { terms_[size_++] = row; }

  /// Adds, for `count` samples, the `width` pixels of `row` from each on. A pass over the row folds
  /// runs of 4 pixels, the next of 16, and so on, until a few runs cover the window. Those of a sum
  /// must not overlap, so each level supplies one digit of the width in base 4.
  void add_window(const T* row, int width, int count) {
    int run = 1;
    int covered = 0;
    for (int level = 0; width - covered > kMostSteps * run; ++level, run *= 4) {
      for (; kFold == Fold::sum && (width - covered) % (4 * run) != 0; covered += run) {
        add(row + covered * channels_);
      }
      const int step = run * channels_;
      T* const longer = levels_[kFold == Fold::sum ? level : 0];
      fold<kFold, T>(std::array{row, row + step, row + 2 * step, row + 3 * step},
                     count + (width - 4 * run) * channels_, longer);
      row = longer;
    }
    for (; covered < width; covered += run) {
      add(row + std::min(covered, width - run) * channels_);
    }
  }

  /// Empties the list. The terms are good until the next is added.
  Terms<T> take() { return terms_.first(std::exchange(size_, 0)); }

 private:
  /// Up to this many runs, another pass would cost more loads than it saves.
  static constexpr int kMostSteps = 7;
  static constexpr int kMostLevels = 5;
  static_assert(kMostSteps << (2 * kMostLevels) >= kMaxKernelSide);

  int channels_;
  std::span<T*> levels_;
  std::span<const T*> terms_;
  std::size_t size_ = 0;
};

/// The fold of `height` rows as it moves down a tile, at three operations a sample for any height
/// (van Herk; Gil and Werman). Rows are cut into blocks of that height, so a window is the end of one
/// block and the start of the next.
template <Fold kFold, class T>
class ColumnWindow {
 public:
  ColumnWindow(const BorderedRows<T>& rows, int height, Rect tile)
      : rows_(rows), height_(height), block_(rows.new_lines(height)), head_(rows.new_line()) {
    // A sum's rounding depends on where blocks start, so that is tied to the image.
    const int lead = std::is_same_v<T, float> ? tile.y % height : 0;
    next_row_ = -lead;
    for (int i = 0; i < height - 1; ++i) {
      rows.read(next_row_++, block_[i]);
    }
    for (int i = 0; i < lead; ++i) {
      advance();
    }
  }

  /// One or two terms for the next output row.
  Terms<T> advance() {
    const int at = std::exchange(position_, (position_ + 1) % height_);
    // The new row takes the place of the one that has just left the window.
    T* const entering = block_[(at + height_ - 1) % height_];
    rows_.read(next_row_++, entering);
    if (at == 0) {
      for (int i = height_ - 2; i >= 0; --i) {
        fold_pair(block_[i], block_[i + 1], block_[i]);
      }
    } else if (at > 1) {
      fold_pair(terms_[1], entering, head_);
    }
    terms_ = {block_[at], at > 1 ? head_ : entering};
    return Terms<T>(terms_).first(at == 0 ? 1 : 2);
  }

 private:
  void fold_pair(const T* a, const T* b, T* line) const {
    fold<kFold, T>(std::array{a, b}, rows_.samples(), line);
  }

  const BorderedRows<T>& rows_;
  int height_;
  /// From `position_` on, each row folded with the rest of its block; before, the next block's rows.
  std::span<T*> block_;
  /// The fold of the next block so far.
  T* head_;
  std::array<const T*, 2> terms_{};
  int position_ = 0;
  int next_row_;
};

/// Calls `use(y, terms)` for each row of a tile, with terms whose fold is that of the whole kernel.
template <Fold kFold, class T, class Use>
HWY_INLINE void fold_rectangles(const Neighbourhoods& source, Rect tile, const Use& use) {
  constexpr int kTallestRing = 8;
  Arena arena;
  const BorderedRows<T> rows(arena, source, tile);
  TermList<kFold, T> terms(arena, rows, source.kernel);
  T* const columns = rows.new_line();
  std::optional<Ring<T>> ring;
  std::optional<ColumnWindow<kFold, T>> window;
  if (source.kernel.height <= kTallestRing) {
    ring.emplace(rows, source.kernel.height);
  } else {
    window.emplace(rows, source.kernel.height, tile);
  }
  for (int y = 0; y < tile.height; ++y) {
    fold<kFold, T>(ring ? ring->advance() : window->advance(), rows.samples(), columns);
    terms.add_window(columns, source.kernel.width, tile.width * rows.channels());
    use(y, terms.take());
  }
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
