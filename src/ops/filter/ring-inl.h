// A tile's source rows with their borders, so that no kernel meets an edge.

#if defined(FOVEAL_OPS_FILTER_RING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_FILTER_RING_INL_H
#undef FOVEAL_OPS_FILTER_RING_INL_H
#else
#define FOVEAL_OPS_FILTER_RING_INL_H
#endif

#include <cmath>
#include <cstring>
#include <span>

#include "core/half.h"
#include "ops/arguments.h"
#include "ops/filter/quads-inl.h"
#include "ops/filter/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// Room for rows, each aligned at one of its samples. A Quad may start at any of them.
template <class T>
HWY_NOINLINE std::span<T*> take_lines(Arena& arena, int rows, int samples, int aligned_at = 0) {
  const std::size_t pitch = round_up<std::size_t>(samples, 64) + Quad<T>::kSamples;
  const std::span<T*> lines = arena.take<T*>(rows);
  T* const first = arena.take<T>(rows * pitch + 64).data() + (-aligned_at & 63);
  for (int i = 0; i < rows; ++i) {
    lines[i] = first + i * pitch;
  }
  return lines;
}

/// All that a tile's outputs depend on: output (x, y) has a kernel's size of pixels from (x, y) on.
template <class T>
class BorderedRows {
 public:
  HWY_NOINLINE BorderedRows(Arena& arena, const Neighbourhoods& source, Rect tile)
      : arena_(arena),
        source_(source),
        channels_(channel_count(source.image.format)),
        left_(tile.x - source.kernel.width / 2),
        top_(tile.y - source.kernel.height / 2),
        samples_((tile.width + source.kernel.width - 1) * channels_),
        inside_begin_(std::max(-left_, 0) * channels_),
        inside_end_(std::min(samples_, (source.image.width - left_) * channels_)),
        first_byte_(std::max(left_, 0) * channels_ * size_of(source.image.dtype)) {
    if (source.border.mode == BorderMode::constant) {
      fill_constant_row();
    }
    list_copies();
  }

  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] int samples() const { return samples_; }
  /// The samples of a row that lie within the image. The others are its margins.
  [[nodiscard]] int inside_begin() const { return inside_begin_; }
  [[nodiscard]] int inside_count() const { return inside_end_ - inside_begin_; }

  /// Room for `count` rows, whose insides are aligned.
  template <class U = T>
  [[nodiscard]] std::span<U*> new_lines(int count) const {
    return take_lines<U>(arena_, count, samples_, inside_begin_);
  }

  template <class U = T>
  [[nodiscard]] U* new_line() const {
    return new_lines<U>(1)[0];
  }

  /// The inside of a row where it already lies, in the image's type unless it is constant.
  [[nodiscard]] const std::uint8_t* inside(int y) const {
    const int row = border_index(top_ + y, source_.image.height, source_.border.mode);
    return row < 0 ? reinterpret_cast<const std::uint8_t*>(constant_row_ + inside_begin_)
                   : source_.image.row(row) + first_byte_;
  }

  HWY_NOINLINE void read(int y, T* line) const {
    if (border_index(top_ + y, source_.image.height, source_.border.mode) < 0) {
      std::copy_n(constant_row_, samples_, line);
    } else {
      read_row_as(source_.image.dtype, inside(y), inside_count(), line + inside_begin_);
      fill_margins(line);
    }
  }

  /// As `read`, but only the margins and `count` samples at each end of the inside, which has at
  /// least that many. The image has the type T.
  void read_ends(int y, int count, T* line) const {
    const auto* const from = reinterpret_cast<const T*>(inside(y));
    std::memcpy(line + inside_begin_, from, count * sizeof(T));
    std::memcpy(line + inside_end_ - count, from + inside_count() - count, count * sizeof(T));
    fill_margins(line);
  }

  /// With a constant border, U must be T.
  template <class U>
  void fill_margins(U* line) const {
    const U* from = constant_row_ != nullptr ? reinterpret_cast<const U*>(constant_row_) : line;
    for (const Copy copy : copies_) {
      line[copy.to] = from[copy.from];
    }
  }

 private:
  struct Copy {
    int from;
    int to;
  };

  /// The border's value is first made a sample of the image's type.
  void fill_constant_row() {
    const DType dtype = source_.image.dtype;
    std::array<std::uint8_t, 4> bytes{};
    std::array<float, 4> floats = source_.border.value;
    for (int c = 0; c < channels_; ++c) {
      if (dtype == DType::u8) {
        bytes[c] = static_cast<std::uint8_t>(std::lrint(std::clamp(floats[c], 0.F, 255.F)));
      } else if (dtype == DType::f16) {
        floats[c] = half_to_float(float_to_half(floats[c]));
      }
    }
    constant_row_ = new_line();
    if (dtype == DType::u8) {
      read_row_as(DType::u8, bytes.data(), channels_, constant_row_);
    } else {
      read_row_as(DType::f32, reinterpret_cast<const std::uint8_t*>(floats.data()), channels_,
                  constant_row_);
    }
    for (int filled = channels_; filled < samples_; filled *= 2) {
      std::copy_n(constant_row_, std::min(filled, samples_ - filled), constant_row_ + filled);
    }
  }

  /// What a border repeats is always within the row, since no first tile is one column of several.
  void list_copies() {
    copies_ = arena_.take<Copy>(inside_begin_ + samples_ - inside_end_);
    int to = 0;
    for (Copy& copy : copies_) {
      to = to == inside_begin_ ? inside_end_ : to;
      const int x = border_index(left_ + to / channels_, source_.image.width, source_.border.mode);
      copy = {x < 0 ? to : (x - left_) * channels_ + to % channels_, to};
      ++to;
    }
  }

  Arena& arena_;
  const Neighbourhoods& source_;
  int channels_;
  int left_;
  int top_;
  int samples_;
  int inside_begin_;
  int inside_end_;
  std::size_t first_byte_;
  T* constant_row_ = nullptr;
  std::span<Copy> copies_;
};

/// When rows get their margins. A pass down the columns can leave that until afterwards, and read
/// the image where it lies, unless it would change a constant.
enum class Margins { before, after };

/// The rows under a kernel, as it moves down a tile.
template <class T>
class Ring {
 public:
  HWY_NOINLINE Ring(Arena& arena, const BorderedRows<T>& rows, int height, Margins margins,
                    int first_row = 0)
      : rows_(rows),
        in_place_(margins == Margins::after && std::is_same_v<T, std::uint8_t> &&
                  rows.inside_count() >= Quad<T>::kSamples),
        height_(height),
        lines_(rows.new_lines(in_place_ ? 0 : height)),
        window_(arena.take<const T*>(2 * height)),
        next_row_(first_row) {
    for (int i = 1; i < height; ++i) {
      advance();
    }
  }

  /// Those of the next output row, from the top.
  std::span<const T* const> advance() {
    const T* row = nullptr;
    if (in_place_) {
      row = reinterpret_cast<const T*>(rows_.inside(next_row_++));
    } else {
      rows_.read(next_row_++, lines_[slot_]);
      row = lines_[slot_];
    }
    // With each row listed twice, a window never wraps around.
    window_[slot_] = window_[slot_ + height_] = row;
    slot_ = slot_ + 1 == height_ ? 0 : slot_ + 1;
    return window_.subspan(slot_, height_);
  }

  /// Calls `step(x)` for runs of `kStep` samples that cover those rows. In place, the last
  /// two may overlap.
  template <std::ptrdiff_t kStep, class Step>
  HWY_INLINE void sweep(const Step step) const {
    const std::ptrdiff_t count = in_place_ ? rows_.inside_count() : rows_.samples();
    const std::ptrdiff_t last = in_place_ ? count - kStep : count;
    for (std::ptrdiff_t x = 0; x < count; x += kStep) {
      step(std::min(x, last));
    }
  }

  /// Where in `line` a sweep's first result belongs.
  template <class U>
  U* start_of(U* line) const {
    return in_place_ ? line + rows_.inside_begin() : line;
  }

  /// Makes a sweep's results a whole row.
  template <class U>
  void complete(U* line) const {
    if (in_place_) {
      rows_.fill_margins(line);
    }
  }

 private:
  const BorderedRows<T>& rows_;
  bool in_place_;
  int height_;
  std::span<T*> lines_;
  std::span<const T*> window_;
  int next_row_;
  int slot_ = 0;
};

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
