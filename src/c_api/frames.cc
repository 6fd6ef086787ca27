#include <array>

#include "c_api/handles.h"

namespace foveal::c_api {
namespace {

struct FrameFormat {
  PixelFormat format;
  /// For each plane, the samples in a row for two pixels of the frame's width.
  std::array<int, 3> samples;
};

/// By their numbers, from 1.
constexpr std::array kFrameFormats = std::to_array<FrameFormat>({
    {PixelFormat::rgb, {6}},
    {PixelFormat::bgr, {6}},
    {PixelFormat::rgba, {8}},
    {PixelFormat::bgra, {8}},
    {PixelFormat::gray, {2}},
    {PixelFormat::nv12, {2, 2}},
    {PixelFormat::nv21, {2, 2}},
    {PixelFormat::i420, {2, 1, 1}},
    {PixelFormat::yuyv, {4}},
    {PixelFormat::uyvy, {4}},
    {PixelFormat::bayer_rggb, {2}},
    {PixelFormat::bayer_bggr, {2}},
    {PixelFormat::bayer_grbg, {2}},
    {PixelFormat::bayer_gbrg, {2}},
});
static_assert(kFrameFormats.size() == FOVEAL_BAYER_GBRG);

}  // namespace

ImageView view_of(const foveal_frame* frame) {
  const foveal_frame& stated = checked(frame, "the frame");
  if (stated.format < FOVEAL_RGB || stated.format > FOVEAL_BAYER_GBRG) {
    refuse("the frame's format is " + std::to_string(stated.format) +
           ", and not one such as FOVEAL_BGR");
  }
  if (stated.bits != 0 && (stated.bits < 8 || stated.bits > 16)) {
    refuse("the frame's bits must be 0, or from 8 to 16; not " + std::to_string(stated.bits));
  }
  if (stated.flags > (FOVEAL_BT709 | FOVEAL_FULL_RANGE | FOVEAL_CUDA_MEMORY)) {
    refuse("the frame has a flag that this release does not know");
  }
  const auto has = [&](std::uint64_t flag) { return (stated.flags & flag) != 0; };
  const FrameFormat& known = kFrameFormats[stated.format - FOVEAL_RGB];
  const bool is_deep = stated.bits > 8;
  ImageView view{
      {known.format, stated.width, stated.height, is_deep ? DType::u16 : DType::u8,
       is_deep ? stated.bits : 16, has(FOVEAL_BT709) ? YuvMatrix::bt709 : YuvMatrix::bt601,
       has(FOVEAL_FULL_RANGE) ? YuvRange::full : YuvRange::limited},
      {},
      has(FOVEAL_CUDA_MEMORY) ? Memory::cuda : Memory::host};
  for (std::size_t i = 0; i < view.planes.size() && known.samples[i] > 0; ++i) {
    const std::ptrdiff_t packed =
        std::ptrdiff_t{stated.width} * known.samples[i] / 2 * (is_deep ? 2 : 1);
    view.planes[i] = {
        static_cast<const std::uint8_t*>(given(stated.planes[i], "one of the frame's planes")),
        stated.strides[i] != 0 ? stated.strides[i] : packed};
  }
  return view;
}

}  // namespace foveal::c_api
