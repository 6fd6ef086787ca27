#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>

#include "foveal/tensor.h"

#pragma GCC visibility push(default)
namespace foveal {

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

/// Whole pixels: columns x to x + width - 1 of rows y to y + height - 1.
struct Rect {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  [[nodiscard]] Size size() const { return {width, height}; }
  bool operator==(const Rect&) const = default;
};

struct Point {
  float x = 0;
  float y = 0;
};

/// Two corners. Pixel (0, 0) covers the box (0, 0, 1, 1).
struct Box {
  float x1 = 0;
  float y1 = 0;
  float x2 = 0;
  float y2 = 0;

  bool operator==(const Box&) const = default;
};

/// How samples make up a pixel. A Bayer name gives the top left 2x2 pixels in reading order, as
/// camera makers and GenICam name them: `bayer_rggb` is BayerRG.
enum class PixelFormat {
  rgb,
  bgr,
  rgba,
  bgra,
  gray,
  hsv,
  nv12,  ///< A Y plane, and a plane of U, V pairs at half the width and height.
  nv21,  ///< As nv12, with V, U pairs.
  i420,  ///< A Y plane, and U and V planes at half the width and height.
  yuyv,
  uyvy,
  bayer_rggb,
  bayer_bggr,
  bayer_grbg,
  bayer_gbrg,
};

std::string_view name(PixelFormat format);

enum class YuvMatrix { bt601, bt709 };
enum class YuvRange { limited, full };

/// All that there is to know about an image but where its pixels are.
struct ImageSpec {
  PixelFormat format = PixelFormat::rgb;
  int width = 0;
  int height = 0;
  /// u8, u16, i16, f16 or f32, in the machine's byte order.
  DType dtype = DType::u8;
  /// How many low bits of a u16 sample are in use, from 9 to 16.
  int bits = 16;
  YuvMatrix matrix = YuvMatrix::bt601;
  YuvRange range = YuvRange::limited;

  [[nodiscard]] Size size() const { return {width, height}; }
  bool operator==(const ImageSpec&) const = default;
};

/// Pixels that somebody else owns. Foveal never touches the bytes between or after its rows.
template <class Byte>
struct BasicImageView : ImageSpec {
  struct Plane {
    Byte* data = nullptr;
    /// Bytes from one row to the next.
    std::ptrdiff_t stride = 0;
  };

  std::array<Plane, 3> planes{};
  Memory memory = Memory::host;

  /// Describes one buffer of `size` bytes that holds the planes one after another, and throws if
  /// it is too short. `stride` and `rows` are those allocated for the first plane; 0 means packed.
  static BasicImageView over(const ImageSpec& spec, Byte* data, std::size_t size,
                             std::ptrdiff_t stride = 0, int rows = 0);

  [[nodiscard]] Byte* row(int y, std::size_t plane = 0) const {
    return planes[plane].data + y * planes[plane].stride;
  }

  operator BasicImageView<const Byte>() const
    requires(!std::is_const_v<Byte>)
  {
    BasicImageView<const Byte> view{*static_cast<const ImageSpec*>(this), {}, memory};
    for (std::size_t i = 0; i < planes.size(); ++i) {
      view.planes[i] = {planes[i].data, planes[i].stride};
    }
    return view;
  }
};

using ImageView = BasicImageView<const std::uint8_t>;
using MutableImageView = BasicImageView<std::uint8_t>;

/// A view that keeps its pixels alive. Copies share them.
class Image : public MutableImageView {
 public:
  Image() = default;
  /// Allocates packed rows and leaves them unset.
  explicit Image(const ImageSpec& spec);
  /// Adopts a buffer, such as a camera's. `release` runs once, when the last copy is gone.
  Image(const MutableImageView& view, std::function<void()> release);

  static Image copy_of(const ImageView& source);

 private:
  std::shared_ptr<void> owner_;
};

}  // namespace foveal
#pragma GCC visibility pop
