#include "pipeline/executors/picture.h"

#include <algorithm>
#include <cstring>

#include "core/formats.h"
#include "foveal/ops.h"
#include "ops/cuda/transfer.h"

namespace foveal {

Rect picture_area(const Resolved& resolved, Size frame) {
  const Rect stated = resolved.preprocess.region;
  const Rect region = stated != Rect{} ? stated : Rect{0, 0, frame.width, frame.height};
  if (!resolved.tile.enabled) {
    return region;
  }
  const Size size = resolved.tile.size != Size{} ? resolved.tile.size : resolved.preprocess.size;
  const int width = std::clamp(size.width, 1, region.width);
  const int height = std::clamp(size.height, 1, region.height);
  return {region.x + (region.width - width) / 2, region.y + (region.height - height) / 2, width,
          height};
}

std::vector<Tensor> run_picture(ModelRunner& runner, const Resolved& resolved,
                                const ImageView& picture, Size frame) {
  const std::optional<ImageSpec>& baked = resolved.baked.frame;
  const Rect region = resolved.preprocess.region;
  const Size size = baked ? baked->size()
                          : Size{std::max(frame.width, region.x + region.width),
                                 std::max(frame.height, region.y + region.height)};
  const Rect area = picture_area(resolved, size);
  Image whole({PixelFormat::rgb, size.width, size.height});
  std::memset(whole.row(0), 0, buffer_size(whole));
  ops::resize(picture, ops::crop(MutableImageView(whole), area));
  if (baked) {
    const Image converted(*baked);
    convert_frame(whole, converted);
    whole = converted;
  }
  FramePart part{ImageView(whole)};
  if (resolved.tile.enabled) {
    part.box = box_of(area);
  }
  std::vector<Tensor> outputs;
  for (const TensorView& output : runner.run_one(part)) {
    outputs.push_back(ops::cuda::to_host(output));
  }
  return outputs;
}

}  // namespace foveal
