#pragma once

// What the host tells the kernels. OpenCL allows no pointers in a buffer, so every place is a
// number of bytes from one of a kernel's arguments. No struct has a gap, so that all compilers lay
// them out alike and equal jobs are equal bytes.

// NOLINTBEGIN(modernize-*): this is also OpenCL C.

#ifdef __cplusplus
#define FOVEAL_STRUCT(name) struct name
namespace foveal::ops::device::kernels {
typedef long long i64;
#else
#define FOVEAL_STRUCT(name) \
  typedef struct name name; \
  struct name
typedef long i64;
#endif

enum SampleType { kU8, kI16, kU16, kF16, kF32 };

/// An image, or one image of a tensor. Channels are in the order red, green, blue, so `channel` is
/// negative where blue is stored first. Alpha is `alpha` bytes after red.
FOVEAL_STRUCT(Raster) {
  i64 start;
  i64 channel;
  i64 alpha;
  int row;
  int pixel;
  int type;
  int width;
  int height;
  int channels;
};

enum BorderKind { kConstant, kReplicate, kReflect };

FOVEAL_STRUCT(Beyond) {
  int kind;
  /// Already rounded to the image's type.
  float value[4];
};

/// Along one axis, pixel `i` has its sample `((i + phase) >> shift) * step` bytes from the first.
FOVEAL_STRUCT(Spacing) {
  int step;
  int shift;
  int phase;
};

/// Where one of Y, U and V lies.
FOVEAL_STRUCT(Site) {
  i64 start;
  Spacing x;
  Spacing y;
};

/// Along one axis of a Bayer mosaic: the first and the last pixel that have both neighbours, and
/// the parity of the red samples.
FOVEAL_STRUCT(Mosaic) {
  int first;
  int last;
  int red;
};

enum Reader { kReadRgb, kReadYuv, kReadGray, kReadRgba, kReadBayer };

/// The upright picture in a camera's frame. A region, a turn or a flip is only another start and
/// other steps.
FOVEAL_STRUCT(Frame) {
  /// Of a YUV frame, the Y samples.
  Raster pixels;
  Site u;
  Site v;
  Mosaic mosaic_x;
  Mosaic mosaic_y;
  int reader;
  /// As in YuvToRgb.
  int black;
  int luma;
  int red_v;
  int green_u;
  int green_v;
  int blue_u;
  /// A grey or Bayer sample becomes min(sample >> shift, most).
  int shift;
  int most;
  /// As in GrayWeights, or 0 to keep the colours.
  int gray_red;
  int gray_green;
  int gray_blue;
};

/// One axis of a ResizePlan. `first` and `weights` are tables, the second with a row for each tap.
FOVEAL_STRUCT(Axis) {
  int first;
  int weights;
  int taps;
  int outputs;
  int last_index;
};

/// A ResizePlan's arithmetic, or its real weights with no rounding.
enum Blend { kPick, kLinear, kPillow, kArea, kBoxMean, kUnrounded };

/// The rows that one work item makes, in each kernel that does so. They share the cost of their
/// column, and their loads wait for memory together.
enum { kPickedRows = 8, kLinearRows = 2, kBlendedRows = 2, kFinishedRows = 2, kMostRows = 8 };

/// A frame's whole way to a tensor or an image.
FOVEAL_STRUCT(Fused) {
  Frame frame;
  Raster out;
  /// In scratch memory: the picture resized along one axis, from `first_line` on along the other.
  Raster between;
  int first_line;
  int down_first;
  int blend;
  Axis x;
  Axis y;
  /// Where the resized picture starts in `out`.
  int left;
  int top;
  int pad[3];
  /// A table of each channel's 256 elements.
  int elements;
  /// For kBoxMean and kUnrounded.
  float gain;
  float divisor;
  float mean[3];
  float deviation[3];
  int normalizes;
};

FOVEAL_STRUCT(Recolor) {
  Raster in;
  Raster out;
  int from_hsv;
  int to_hsv;
};

FOVEAL_STRUCT(EncodeYuv) {
  Raster in;
  Site sites[3];
  /// As in YuvRow.
  int weights[3][4];
};

/// A warp computes its points in runs of this many, each from a start that the host has in f64.
enum { kRunLength = 128 };

FOVEAL_STRUCT(Warp) {
  Raster in;
  Raster out;
  Raster map_x;
  Raster map_y;
  Beyond beyond;
  int linear;
  /// A table of x, y and w at the start of each run, or -1 to use the maps.
  int starts;
  float steps[3];
  int affine;
  int unused;
};

/// `length` pixels of a row, from (dx, dy) beside the output's own place.
FOVEAL_STRUCT(Tap) {
  int dx;
  int dy;
  int length;
  float weight;
};

/// What each filter has: a work item makes one sample of `out` from a table of taps.
FOVEAL_STRUCT(Window) {
  Raster in;
  Raster out;
  Beyond beyond;
  int taps;
  int count;
  /// convolve: divide by 2 to this power, with halves rounded up.
  int shift;
  /// morph: take the maximum, and take the result from what `out` holds.
  int dilates;
  int subtracts;
  /// box_across: as in ByteMean, or with a reciprocal of 0 multiply by `gain`.
  int reciprocal;
  int bias;
  float gain;
  int unused;
};

#ifdef __cplusplus
}  // namespace foveal::ops::device::kernels
#endif

// NOLINTEND(modernize-*)
