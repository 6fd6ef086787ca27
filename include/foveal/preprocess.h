#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "foveal/device.h"
#include "foveal/image.h"
#include "foveal/tensor.h"

#pragma GCC visibility push(default)
namespace foveal {

/// Whose resize to reproduce. Each gives that library's 8-bit pixels exactly.
enum class Resize {
  opencv_nearest,
  opencv_linear,
  opencv_area,
  pillow_nearest,
  pillow_box,
  pillow_bilinear,
  pillow_bicubic,
  pillow_lanczos,
  /// PyTorch's antialiased bilinear on floats, which rounds no pixel. For a result of 8 bits, which
  /// must round, it is `pillow_bilinear`.
  torch_bilinear,
};

/// How a frame of any size comes to the tensor's size.
enum class Fit {
  stretch,     ///< Resize each axis by itself.
  crop,        ///< Resize, then keep the centre.
  letterbox,   ///< Resize to fit inside, then pad.
  none,        ///< Keep the frame's size.
  short_side,  ///< Resize to `short_side` and keep the shape, as DETR does.
  cover,       ///< Resize the largest centred box of the tensor's shape, as ImageOps.fit does.
  line,        ///< Resize to the height, then pad or squeeze to the width, as for a line of text.
};

/// What a crop resizes before it keeps the centre, as in timm.
enum class CropMode {
  center,  ///< The short side.
  squash,  ///< Both sides.
  border,  ///< The long side; the rest is padded.
};

/// What the coordinates of a box are divided by on their way back to the frame.
enum class Gain {
  nominal,    ///< A letterbox's one ratio, from before its sides were rounded, as in YOLOX.
  each_axis,  ///< The resized length over the picture's, as in Ultralytics.
};

/// The releases of Pillow whose pixels differ: 13 shrinks a tall picture's height first.
inline constexpr int kOldestPillow = 12;
inline constexpr int kNewestPillow = 13;

enum class Anchor { center, top_left };
enum class Rounding { down, even };
enum class Channels { rgb, bgr, gray };
enum class Flip { none, horizontal, vertical, both };

/// A 3x3 matrix, row by row, that takes (x, y, 1) to another point.
using Homography = std::array<double, 9>;
inline constexpr Homography kIdentity{1, 0, 0, 0, 1, 0, 0, 0, 1};

/// One operator of foveal/ops.h, with its default border, to run before the resize.
struct Step {
  enum class Op {
    warp,
    gaussian_blur,
    box_blur,
    median_blur,
    threshold,
    erode,
    dilate,
    open,
    close,
    gradient,
  };

  Op op = Op::warp;
  /// Of a warp's output, where the default is its input's; otherwise of the kernel.
  Size size;
  /// A warp's, as OpenCV's warpPerspective takes it.
  Homography matrix = kIdentity;
  double sigma = 0;
  /// A threshold's. Unset, it is Otsu's.
  std::optional<float> level;
};

/// The recipe's [preprocess] table; docs/guides/recipes.md explains each member.
struct PreprocessOptions {
  /// The tensor's width and height. `Fit::none` and `Fit::short_side` need none.
  Size size;
  Fit fit = Fit::stretch;
  /// A crop first resizes to this, or with 0 to `size / crop_pct`.
  int short_side = 0;
  double crop_pct = 1;
  CropMode crop_mode = CropMode::center;
  Anchor anchor = Anchor::center;
  /// Of the resized size. Unset, a letterbox rounds to even and a crop down.
  std::optional<Rounding> rounding;
  bool upscale = true;
  /// Pad only up to a multiple of this, so that the tensor's size follows the frame's.
  int stride = 0;
  Resize resize = Resize::opencv_linear;
  Channels channels = Channels::rgb;
  /// A pixel value for each of `channels`, normalised like the others.
  std::array<std::uint16_t, 3> pad{};
  /// value = (pixel / divisor - mean) / std, in f32 and in the order of `channels`.
  float divisor = 1;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> std{1, 1, 1};
  Layout layout = Layout::nchw;
  /// f32, f16, u8 or i8.
  DType dtype = DType::f32;
  /// For u8 and i8.
  Quantization quantization;

  /// These four come first, in this order. An empty region is the whole frame.
  Rect region;
  /// Degrees clockwise: a multiple of 90.
  int rotate = 0;
  Flip flip = Flip::none;
  std::vector<Step> steps;
  /// Resize u16 samples in f32, for a float tensor, instead of cutting them to 8 bits.
  bool keep_depth = false;
  /// For `Fit::short_side`: shrink further until the long side is at most this. 0 is no limit.
  int max_side = 0;
  /// Of half the margin that a crop cuts off: to even in torchvision, down in Transformers.
  Rounding crop_rounding = Rounding::even;
  /// The fewest rows of the tensor that are worth a thread of their own; 0 leaves it to Foveal.
  int tile_rows = 0;
  /// With CUDA, frames and the tensor may also be in that device's memory.
  Device device;
  /// The release that the `pillow_` modes follow.
  int pillow = kNewestPillow;
  /// Unset, a letterbox takes the nominal gain. The other fits have only that of each axis.
  std::optional<Gain> gain;
};

/// How a frame was placed in a tensor.
struct Geometry {
  Size frame;
  Size tensor;
  /// The whole resized picture in the tensor's pixels. It starts outside where it was cropped.
  Rect placed;
  /// Tensor pixels for each of the picture's, as the options' `gain` counts them.
  double scale_x = 1;
  double scale_y = 1;

  /// The picture is what gets resized: this region of the frame, turned, flipped and warped.
  /// For `Fit::cover`, the matrix also holds the fractions of a pixel that `placed` cannot.
  Rect region;
  Size picture;
  Homography frame_to_picture = kIdentity;

  /// Maps a box in the tensor's pixels to the frame's, without clipping it. After a warp, this is
  /// the box around its corners.
  [[nodiscard]] Box to_frame(const Box& box) const;
  [[nodiscard]] Box to_tensor(const Box& box) const;
};

/// Takes frames to a model's input in one pass.
///
/// The first frame of each size and format is planned for. After that, running allocates nothing.
/// One thread at a time may use a Preprocessor.
class Preprocessor {
 public:
  /// Large frames are split over up to `threads` threads; 0 is the process's whole budget.
  explicit Preprocessor(const PreprocessOptions& options, int threads = 1);
  Preprocessor(Preprocessor&&) noexcept;
  Preprocessor& operator=(Preprocessor&&) noexcept;
  ~Preprocessor();

  /// Where a frame of this size will be placed.
  [[nodiscard]] Geometry geometry(Size frame) const;
  /// The shape that a frame of this size gives, as a batch of one.
  [[nodiscard]] Shape shape(Size frame) const;

  /// Fills `out`, which has `shape(frame.size())` and the options' type. Its rows and planes may
  /// be padded.
  Geometry run(const ImageView& frame, const TensorView& out);
  /// Allocates the tensor too.
  Tensor run(const ImageView& frame);

  /// Fills a batch from frames of any formats and sizes. A GPU takes them all at once.
  std::vector<Geometry> run(std::span<const ImageView> frames, const TensorView& out);
  /// Fills a batch: image i of `out` with box i of the frame, grown to whole pixels and clipped.
  /// The boxes take the place of the options' region. A new box allocates nothing.
  std::vector<Geometry> run(const ImageView& frame, std::span<const Box> boxes,
                            const TensorView& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace foveal
#pragma GCC visibility pop
