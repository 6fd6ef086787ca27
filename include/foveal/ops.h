#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "foveal/device.h"
#include "foveal/image.h"
#include "foveal/preprocess.h"
#include "foveal/tensor.h"

#pragma GCC visibility push(default)
/// Image operators. docs/reference/cpp.md has the types that each takes and how exact it is.
///
/// Each writes `out`, which has the format and the type of `in`, and its size unless the operator
/// says otherwise. The two may overlap only where it says so. Wrong arguments are `bad_argument`.
/// Any thread may call an operator; on one thread, the same call again allocates nothing.
namespace foveal::ops {

/// How work is divided. The result never depends on it.
struct Work {
  /// 0 is the process's whole budget.
  int threads = 1;
  /// The rows that a thread takes at a time; 0 chooses.
  int band_rows = 0;
  /// An operator that has no kernel for it says so. With CUDA, images may be in its memory.
  Device device;
};

/// What lies beyond an image whose row is `abcd`.
enum class BorderMode {
  constant,    ///< vv|abcd|vv
  replicate,   ///< aa|abcd|dd
  reflect101,  ///< cb|abcd|cb
};

struct Border {
  BorderMode mode = BorderMode::reflect101;
  /// For `constant`, in the order of the image's channels.
  std::array<float, 4> value{};
};

// Colour and type

/// Converts from the format of `in` to that of `out`.
void cvt_color(const ImageView& in, const MutableImageView& out, Work work = {});

/// out = in * scale + offset, rounded and saturated to the type of `out`.
void convert_type(const ImageView& in, const MutableImageView& out, float scale = 1,
                  float offset = 0, Work work = {});

/// Between an image and a [channels, height, width] tensor of the same type.
void to_planar(const ImageView& in, const TensorView& out, Work work = {});
void from_planar(const TensorView& in, const MutableImageView& out, Work work = {});

// Geometry

/// To the size of `out`. The `pillow_` modes follow the newest Pillow.
void resize(const ImageView& in, const MutableImageView& out, Resize mode = Resize::opencv_linear,
            Work work = {});

/// A view of part of an image. Nothing is copied.
ImageView crop(const ImageView& image, Rect region);
MutableImageView crop(const MutableImageView& image, Rect region);

/// Puts `in` at (left, top) of the larger `out`, and the border around it.
void pad(const ImageView& in, const MutableImageView& out, int left, int top,
         const Border& border = {BorderMode::constant}, Work work = {});

void flip(const ImageView& in, const MutableImageView& out, Flip axes, Work work = {});

/// Clockwise, by a multiple of 90 degrees.
void rotate(const ImageView& in, const MutableImageView& out, int degrees, Work work = {});

enum class Interpolation { nearest, linear };

struct Sampling {
  Interpolation interpolation = Interpolation::linear;
  Border border{BorderMode::constant};
};

/// `matrix` is row-major, and takes a pixel of `in` to its place in `out`, which has any size.
/// As in OpenCV, a pixel's centre is at whole coordinates.
void warp_affine(const ImageView& in, const MutableImageView& out,
                 const std::array<double, 6>& matrix, const Sampling& sampling = {},
                 Work work = {});
void warp_perspective(const ImageView& in, const MutableImageView& out,
                      const std::array<double, 9>& matrix, const Sampling& sampling = {},
                      Work work = {});

/// out(x, y) = in(map_x(x, y), map_y(x, y)). The maps are f32 gray, of the size of `out`.
void remap(const ImageView& in, const MutableImageView& out, const ImageView& map_x,
           const ImageView& map_y, const Sampling& sampling = {}, Work work = {});

// Filters. A kernel is anchored at size / 2, and is not mirrored.

/// The mean over a rectangle.
void box_blur(const ImageView& in, const MutableImageView& out, Size size,
              const Border& border = {}, Work work = {});

/// `size` is odd. Where it or `sigma` is 0, it follows from the other as in OpenCV.
void gaussian_blur(const ImageView& in, const MutableImageView& out, int size, double sigma = 0,
                   const Border& border = {}, Work work = {});

/// For these three, `out` may also be f32 whatever `in` is.
void separable_filter(const ImageView& in, const MutableImageView& out,
                      std::span<const float> kernel_x, std::span<const float> kernel_y,
                      const Border& border = {}, Work work = {});
/// `kernel` is row-major.
void filter_2d(const ImageView& in, const MutableImageView& out, std::span<const float> kernel,
               Size size, const Border& border = {}, Work work = {});
/// The derivative of order `dx` and `dy`, with a `size` of 3, 5 or 7. From u8, `out` may be i16.
void sobel(const ImageView& in, const MutableImageView& out, int dx, int dy, int size = 3,
           const Border& border = {}, Work work = {});

/// `size` is 3 or 5.
void median_blur(const ImageView& in, const MutableImageView& out, int size,
                 const Border& border = {BorderMode::replicate}, Work work = {});

/// What a sample becomes: above the level, and otherwise.
enum class Threshold {
  binary,           ///< high, 0
  binary_inverse,   ///< 0, high
  truncate,         ///< the level, itself
  to_zero,          ///< itself, 0
  to_zero_inverse,  ///< 0, itself
};

/// `out` may be `in` itself.
void threshold(const ImageView& in, const MutableImageView& out, float level, float high = 255,
               Threshold kind = Threshold::binary, Work work = {});
/// Otsu's level for a u8 gray image, to pass to `threshold`.
int otsu_level(const ImageView& in, Work work = {});

// Morphology. With no border, what lies beyond the image does not count.

enum class ElementShape { rectangle, cross, ellipse };

struct Element {
  Size size{3, 3};
  ElementShape shape = ElementShape::rectangle;
  std::optional<Border> border;
};

void erode(const ImageView& in, const MutableImageView& out, const Element& element = {},
           Work work = {});
void dilate(const ImageView& in, const MutableImageView& out, const Element& element = {},
            Work work = {});
void morph_open(const ImageView& in, const MutableImageView& out, const Element& element = {},
                Work work = {});
void morph_close(const ImageView& in, const MutableImageView& out, const Element& element = {},
                 Work work = {});
void morph_gradient(const ImageView& in, const MutableImageView& out, const Element& element = {},
                    Work work = {});

// Detection, as in torchvision. Tensors are f32 or f16.

/// Fills `out`, row-major, with the intersection over union of each of `a` with each of `b`.
void box_iou(std::span<const Box> a, std::span<const Box> b, std::span<float> out);

/// The indices of at most `most` boxes, best first, of which none overlaps a better one of its
/// class by more than `iou`. With no `classes`, all are of one.
std::vector<int> nms(std::span<const Box> boxes, std::span<const float> scores, float iou,
                     std::span<const int> classes = {}, std::size_t most = SIZE_MAX);

struct Component {
  Rect bounds;
  std::int64_t pixels = 0;
  /// The mean of its pixels' columns, and of their rows.
  double x = 0;
  double y = 0;
};

/// Of the pixels that are not 0 in a grey u8 or u16 image, in the order of their first pixels.
/// Unless `labels` is empty, it gets the number of each pixel's component from 1, or else 0.
std::vector<Component> connected_components(const ImageView& in,
                                            std::span<std::int32_t> labels = {},
                                            int connectivity = 8);

/// The column and the row of each border pixel at which the border turns.
using Contour = std::vector<std::array<int, 2>>;

/// The outer contour of each of those components, with a connectivity of 8.
std::vector<Contour> find_contours(const ImageView& in);

struct RoiAlign {
  /// Feature cells for each unit of a box.
  float spatial_scale = 1;
  /// Samples along each side of an output cell; 0 takes one for each feature cell.
  int sampling_ratio = 0;
  bool aligned = false;
};

/// From `features` [C,H,W] to `out` [boxes,C,h,w].
void roi_align(const TensorView& features, std::span<const Box> boxes, const TensorView& out,
               const RoiAlign& options = {}, Work work = {});

/// Samples each box once for each pixel of its image in `out`, at the pixel's centre.
void crop_and_resize(const ImageView& in, std::span<const Box> boxes,
                     std::span<const MutableImageView> out,
                     const Sampling& sampling = {Interpolation::linear, {BorderMode::replicate}},
                     Work work = {});

enum class GridPadding { zeros, border, reflection };

struct GridSample {
  Interpolation interpolation = Interpolation::linear;
  GridPadding padding = GridPadding::zeros;
  bool align_corners = false;
};

/// From `in` [N,C,H,W] to `out` [N,C,h,w], at the points of `grid` [N,h,w,2]: x and y from -1 to 1.
void grid_sample(const TensorView& in, const TensorView& grid, const TensorView& out,
                 const GridSample& options = {}, Work work = {});

}  // namespace foveal::ops
#pragma GCC visibility pop
