// A tile's source rows with their borders, in scratch memory, so that no kernel meets an edge.

#if defined(FOVEAL_OPS_FILTER_RING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEAL_OPS_FILTER_RING_INL_H
#undef FOVEAL_OPS_FILTER_RING_INL_H
#else
#define FOVEAL_OPS_FILTER_RING_INL_H
#endif

#include <cmath>
#include <span>

#include "core/half.h"
#include "ops/arguments.h"
#include "ops/filter/quads-inl.h"
#include "ops/filter/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {

/// All that a tile's outputs depend on: output (x, y) has a kernel's size of pixels from (x, y) on.
template <class T>
class BorderedRows {
 public:
  BorderedRows(Arena& arena, const Neighbourhoods& source, Rect tile)
      : arena_(arena),
        source_(source),
        channels_(channel_count(source.image.format)),
        left_(tile.x - source.kernel.width / 2),
        top_(tile.y - source.kernel.height / 2),
        samples_((tile.width + source.kernel.width - 1) * channels_),
        inside_begin_(std::max(-left_, 0) * channels_),
        inside_end_(std::min(samples_, (source.image.width - left_) * channels_)) {
    if (source.border.mode == BorderMode::constant) {
      fill_constant_row();
    } else {
      list_copies();
    }
  }

  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] int samples() const { return samples_; }

  /// Room for `count` rows. A Quad may be loaded or stored at any sample of one.
  [[nodiscard]] std::span<T*> new_lines(int count) const {
    const std::size_t pitch = round_up<std::size_t>(samples_, 64) + 4 * kLanesOf<T>;
    const std::span<T*> lines = arena_.take<T*>(count);
    T* const first = arena_.take<T>(count * pitch).data();
    for (int i = 0; i < count; ++i) {
      lines[i] = first + i * pitch;
    }
    return lines;
  }

  [[nodiscard]] T* new_line() const { return new_lines(1)[0]; }

  HWY_NOINLINE void read(int y, T* line) const {
    const ImageView& image = source_.image;
    const int row = border_index(top_ + y, image.height, source_.border.mode);
    if (row < 0) {
      std::copy_n(constant_row_, samples_, line);
      return;
    }
    read_row_as(image.dtype, image.row(row) + std::max(left_, 0) * channels_ * size_of(image.dtype),
                inside_end_ - inside_begin_, line + inside_begin_);
    if (constant_row_ != nullptr) {
      std::copy_n(constant_row_, inside_begin_, line);
      std::copy(constant_row_ + inside_end_, constant_row_ + samples_, line + inside_end_);
    }
    for (const Copy copy : copies_) {
      line[copy.to] = line[copy.from];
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
      copy = {(x - left_) * channels_ + to % channels_, to};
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
  T* constant_row_ = nullptr;
  std::span<Copy> copies_;
};

/// The rows under a kernel, as it moves down a tile.
template <class T>
class Ring {
 public:
  Ring(const BorderedRows<T>& rows, int height) : rows_(rows), lines_(rows.new_lines(height)) {
    for (; next_row_ < height - 1; ++next_row_) {
      rows.read(next_row_, lines_[next_row_ + 1]);
    }
  }

  /// Those of the next output row, from the top.
  std::span<const T* const> advance() {
    rows_.read(next_row_++, lines_[0]);
    std::rotate(lines_.begin(), lines_.begin() + 1, lines_.end());
    return lines_;
  }

 private:
  const BorderedRows<T>& rows_;
  std::span<T*> lines_;
  int next_row_ = 0;
};

}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
