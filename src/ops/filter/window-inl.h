// The sum, minimum or maximum over a sliding window, without visiting all that is in it.

#if defined(FOVEAL_OPS_FILTER_WINDOW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_FILTER_WINDOW_INL_H
#undef FOVEAL_OPS_FILTER_WINDOW_INL_H
#else
#define FOVEAL_OPS_FILTER_WINDOW_INL_H
#endif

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

/// Calls `use(quad_at)` with the fold of `terms`. The commonest counts stay in registers.
template <Fold kFold, class T, class Use>
HWY_INLINE void with_fold(Terms<T> terms, const Use& use) {
  // Only the narrow types are fast enough to gain from that.
  with_count<(sizeof(T) < 4 ? 7 : 0)>(static_cast<int>(terms.size()), [&](auto count) HWY_ATTR {
    use([held = hold(terms, count)](std::ptrdiff_t x)
            HWY_ATTR { return fold_at<kFold, T>(held, x); });
  });
}

/// A term may be `line` itself, or start further along it.
template <Fold kFold, class T>
HWY_NOINLINE HWY_FLATTEN void fold(Terms<T> terms, std::ptrdiff_t count, T* line) {
  with_fold<kFold>(terms, [&](const auto quad_at) HWY_ATTR {
    for (std::ptrdiff_t x = 0; x < count; x += Quad<T>::kSamples) {
      store(quad_at(x), line + x);
    }
  });
}

/// Collects the terms of a fold, of which some may be windows along a row.
template <Fold kFold, class T>
class TermList {
 public:
  TermList(Arena& arena, const BorderedRows<T>& rows, Size kernel)
      : channels_(rows.channels()),
        levels_(take_lines<T>(arena, kFold == Fold::sum ? kMostLevels : 1, rows.samples())),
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

/// The fold of a kernel's rows as it moves down a tile. A tall one takes three operations a sample
/// for any height (van Herk; Gil and Werman): rows are cut into blocks of that height, so a window
/// is the tail of one block and the head of the next.
template <Fold kFold, class T>
class ColumnFold {
 public:
  ColumnFold(Arena& arena, const BorderedRows<T>& rows, int height, int first_row)
      : in_blocks_(height > 7),
        // A sum's rounding depends on where blocks start, so that is tied to the image.
        lead_(in_blocks_ && kFold == Fold::sum ? first_row % height : 0),
        ring_(arena, rows, height, Margins::after, -lead_),
        tails_(rows.new_lines(in_blocks_ ? height : 0)),
        head_(rows.new_line()),
        result_(rows.new_line()) {}

  /// That of the next output row.
  const T* advance() {
    for (; lead_ > 0; --lead_) {
      tail_and_head(ring_.advance());
    }
    const Terms<T> window = ring_.advance();
    sweep(in_blocks_ ? tail_and_head(window) : window, ring_.start_of(result_));
    ring_.complete(result_);
    return result_;
  }

 private:
  Terms<T> tail_and_head(Terms<T> window) {
    const std::size_t at = std::exchange(position_, (position_ + 1) % window.size());
    if (at == 0) {
      sweep(window.last(1), ring_.start_of(tails_.back()));
      for (std::size_t i = window.size() - 1; i > 0; --i) {
        sweep(std::array<const T*, 2>{window[i - 1], ring_.start_of(tails_[i])},
              ring_.start_of(tails_[i - 1]));
      }
    } else if (at > 1) {
      sweep(std::array{pair_[1], window.back()}, ring_.start_of(head_));
    }
    pair_ = {ring_.start_of(tails_[at]), at > 1 ? ring_.start_of(head_) : window.back()};
    return Terms<T>(pair_).first(at == 0 ? 1 : 2);
  }

  HWY_NOINLINE HWY_FLATTEN void sweep(Terms<T> terms, T* to) const {
    with_fold<kFold>(terms, [&](const auto quad_at) HWY_ATTR {
      ring_.template sweep<Quad<T>::kSamples>([quad_at, to](std::ptrdiff_t x)
                                                  HWY_ATTR { store(quad_at(x), to + x); });
    });
  }

  bool in_blocks_;
  int lead_;
  Ring<T> ring_;
  /// Each row of a block, folded with those below it.
  std::span<T*> tails_;
  /// The fold of the next block so far.
  T* head_;
  T* result_;
  std::array<const T*, 2> pair_{};
  std::size_t position_ = 0;
};

/// Calls `use(y, terms)` for each row of a tile, with terms whose fold is that of the whole kernel.
template <Fold kFold, class T, class Use>
HWY_INLINE void fold_rectangles(const Neighbourhoods& source, Rect tile, const Use& use) {
  Arena arena;
  const BorderedRows<T> rows(arena, source, tile);
  ColumnFold<kFold, T> columns(arena, rows, source.kernel.height, tile.y);
  TermList<kFold, T> terms(arena, rows, source.kernel);
  for (int y = 0; y < tile.height; ++y) {
    terms.add_window(columns.advance(), source.kernel.width, tile.width * rows.channels());
    use(y, terms.take());
  }
}

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
