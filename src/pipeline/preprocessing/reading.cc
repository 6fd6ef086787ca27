#include "pipeline/preprocessing/reading.h"

#include "core/memory.h"
#include "ops/fit.h"
#include "ops/homography.h"

namespace foveal {

ChooseReduction reduction_for(const PreprocessOptions& options, int most) {
  if (most == 1 || options.fit == Fit::none) {
    return {};
  }
  return [options, most](Size full_size) {
    const Geometry wanted = ops::fit_frame(options, full_size, {});
    int divisor = most;
    for (; divisor > 1; divisor /= 2) {
      const Size reduced{divide_up(full_size.width, divisor), divide_up(full_size.height, divisor)};
      PreprocessOptions unfixed = options;
      // A size that follows the frame's may come out a pixel off, which is no error here.
      unfixed.size = ops::follows_frame(options.fit) ? Size{} : options.size;
      const Geometry got = ops::fit_frame(unfixed, reduced, {});
      if (got.tensor == wanted.tensor && got.picture.width >= wanted.placed.width &&
          got.picture.height >= wanted.placed.height) {
        break;
      }
    }
    return divisor;
  };
}

Geometry at_full_size(Geometry geometry, Size full_size) {
  if (geometry.frame != full_size) {
    const double across = static_cast<double>(geometry.frame.width) / full_size.width;
    const double down = static_cast<double>(geometry.frame.height) / full_size.height;
    geometry.frame_to_picture =
        ops::product(geometry.frame_to_picture, {across, 0, 0, 0, down, 0, 0, 0, 1});
    geometry.frame = full_size;
    geometry.region = {0, 0, full_size.width, full_size.height};
  }
  return geometry;
}

}  // namespace foveal
