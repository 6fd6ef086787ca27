#include "foveal/image.h"

#include <cstring>
#include <utility>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"

namespace foveal {
namespace {

/// Where the planes of one buffer lie.
struct BufferLayout {
  std::array<std::size_t, 3> offsets{};
  std::array<std::ptrdiff_t, 3> strides{};
  /// Up to the last pixel: a buffer may end without the padding of its last row and plane.
  std::size_t used = 0;
  std::size_t whole = 0;
};

BufferLayout lay_out(const ImageSpec& spec, std::ptrdiff_t stride, int rows) {
  validate(spec);
  stride = stride == 0 ? static_cast<std::ptrdiff_t>(row_bytes(spec)) : stride;
  rows = rows == 0 ? spec.height : rows;
  require(std::cmp_greater_equal(stride, row_bytes(spec)),
          "the stride is {} bytes, but a row of {} {} pixels takes {}", stride, spec.width,
          name(spec.format), row_bytes(spec));
  require(stride <= std::ptrdiff_t{1} << 32, "a stride of {} bytes is too large", stride);
  require(rows >= spec.height && rows <= kMaxSide, "{} allocated rows cannot hold a height of {}",
          rows, spec.height);
  const bool halves_stride = spec.format == PixelFormat::i420;
  require(!halves_stride || stride % 2 == 0, "i420 needs an even stride, not {}", stride);

  BufferLayout layout;
  for (std::size_t i = 0; i < plane_count(spec.format); ++i) {
    layout.offsets[i] = layout.whole;
    layout.strides[i] = i > 0 && halves_stride ? stride / 2 : stride;
    layout.used = layout.whole + layout.strides[i] * (row_count(spec, i) - 1) + row_bytes(spec, i);
    layout.whole += layout.strides[i] * (i == 0 ? rows : divide_up(rows, 2));
  }
  return layout;
}

}  // namespace

std::size_t buffer_size(const ImageSpec& spec, std::ptrdiff_t stride, int rows) {
  return lay_out(spec, stride, rows).whole;
}

template <class Byte>
BasicImageView<Byte> BasicImageView<Byte>::over(const ImageSpec& spec, Byte* data, std::size_t size,
                                                std::ptrdiff_t stride, int rows) {
  const BufferLayout layout = lay_out(spec, stride, rows);
  require(data != nullptr, "the image has no data");
  require(size >= layout.used, "the buffer has {} bytes, but {}x{} {} with a stride of {} needs {}",
          size, spec.width, spec.height, name(spec.format), layout.strides[0], layout.used);
  BasicImageView view{spec};
  for (std::size_t i = 0; i < plane_count(spec.format); ++i) {
    view.planes[i] = {data + layout.offsets[i], layout.strides[i]};
  }
  return view;
}

template struct BasicImageView<std::uint8_t>;
template struct BasicImageView<const std::uint8_t>;

Image::Image(const ImageSpec& spec) {
  const std::size_t size = buffer_size(spec);
  owner_ = allocate_shared_bytes(size);
  MutableImageView::operator=(over(spec, static_cast<std::uint8_t*>(owner_.get()), size));
}

Image::Image(const MutableImageView& view, std::function<void()> release)
    : MutableImageView(view), owner_(nullptr, [release = std::move(release)](void*) {
        if (release) {
          release();
        }
      }) {}

Image Image::copy_of(const ImageView& source) {
  validate(source);
  Image copy(static_cast<const ImageSpec&>(source));
  for (std::size_t plane = 0; plane < plane_count(source.format); ++plane) {
    for (int y = 0; y < row_count(source, plane); ++y) {
      std::memcpy(copy.row(y, plane), source.row(y, plane), row_bytes(source, plane));
    }
  }
  return copy;
}

}  // namespace foveal
