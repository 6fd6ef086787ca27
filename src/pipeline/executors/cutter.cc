#include "pipeline/executors/cutter.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/formats.h"
#include "ops/cpu/transform.h"
#include "ops/cuda/transfer.h"
#include "ops/fit.h"
#include "ops/homography.h"
#include "results/detections.h"

namespace foveal {
namespace {

MutableImageView image_in(std::vector<std::uint8_t>& memory, PixelFormat format, Size size) {
  const ImageSpec spec{format, size.width, size.height};
  memory.resize(std::max(memory.size(), buffer_size(spec)));
  return MutableImageView::over(spec, memory.data(), memory.size());
}

}  // namespace

Size TurnedBox::size() const {
  const auto pixels = [](double side) {
    return static_cast<int>(std::clamp<double>(std::round(side), 1, kMaxSide));
  };
  return {pixels(width), pixels(height)};
}

Homography TurnedBox::to_frame() const {
  return ops::product({way.x, -way.y, centre.x, way.y, way.x, centre.y, 0, 0, 1},
                      ops::shift(-size().width / 2.0, -size().height / 2.0));
}

ops::Polygon TurnedBox::corners() const {
  const ops::Vertex x = width / 2 * way;
  const ops::Vertex y = height / 2 * ops::Vertex{-way.y, way.x};
  return {centre + x + y, centre + x - y, centre - x - y, centre - x + y};
}

Rect TurnedBox::area_in(Size frame) const {
  return ops::region_around(box_around(corners()), frame);
}

Geometry TurnedBox::in_frame(Geometry geometry, Size frame) const {
  geometry.frame_to_picture = ops::product(geometry.frame_to_picture, ops::adjugate(to_frame()));
  geometry.frame = frame;
  geometry.region = area_in(frame);
  return geometry;
}

ImageView Cutter::convert(const ImageView& frame, Rect region, PixelFormat format) {
  if (frame.memory == Memory::cuda) {
    return convert(ops::cuda::to_host(frame), region, format);
  }
  const MutableImageView out = image_in(converted_, format, region.size());
  ops::transform(frame, out, {ops::Orientation(region)}, {});
  return out;
}

ImageView Cutter::cut(const ImageView& frame, const TurnedBox& box) {
  constexpr double kMostFrames = 16;
  const Size size = box.size();
  if (1.0 * size.width * size.height > kMostFrames * frame.width * frame.height) {
    fail(ErrorCode::bad_image, "its box of {}x{} is far larger than the frame", size.width,
         size.height);
  }
  ImageView source = frame;
  Rect area;
  if (frame.dtype != DType::u8 || frame.memory != Memory::host ||
      !ops::is_rgb_or_gray(frame.format)) {
    area = TurnedBox{box.centre, box.way, box.width + 4, box.height + 4}.area_in(frame.size());
    source =
        convert(frame, area, frame.format == PixelFormat::gray ? frame.format : PixelFormat::rgb);
  }
  // A warp has pixels' centres at whole coordinates.
  const Homography m = ops::product(
      ops::shift(-0.5, -0.5),
      ops::product(ops::adjugate(box.to_frame()), ops::shift(area.x + 0.5, area.y + 0.5)));
  const MutableImageView out = image_in(upright_, source.format, size);
  ops::warp_affine(source, out, {m[0], m[1], m[2], m[3], m[4], m[5]},
                   {ops::Interpolation::linear, {ops::BorderMode::replicate}});
  return out;
}

}  // namespace foveal
