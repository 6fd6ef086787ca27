#include "pipeline/loading/input_range.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/memory.h"
#include "ops/plan.h"
#include "pipeline/preprocessing/baked.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/preprocessing/resolve.h"

namespace foveal {
namespace {

struct SizeRange {
  Size least;
  Size usual;
  Size most;
};

std::optional<SizeRange> tensor_sizes(const PreprocessOptions& options) {
  const int stride = std::max(options.stride, 1);
  const auto padded = [&](Size size) {
    return Size{round_up(size.width, stride), round_up(size.height, stride)};
  };
  if (options.fit == Fit::letterbox && options.stride > 0) {
    return SizeRange{{stride, stride}, padded(options.size), padded(options.size)};
  }
  if (options.fit == Fit::line && options.stride > 0) {
    const auto [width, height] = options.size;
    return SizeRange{
        {std::min(stride, width), height}, {std::min(8 * height, width), height}, options.size};
  }
  if (options.size != Size{}) {
    return SizeRange{options.size, options.size, options.size};
  }
  if (options.fit != Fit::short_side || options.max_side == 0) {
    return std::nullopt;
  }
  // DETR's rule leaves a frame as it is where that is within rounding of the limit.
  const int longest = options.max_side + options.max_side / 100;
  const int usual = std::min(options.short_side, options.max_side);
  return SizeRange{{stride, stride}, padded({usual, usual}), padded({longest, longest})};
}

}  // namespace

std::optional<ShapeRange> input_range(const Entries& entries, const ModelInfo& model, int batch) {
  const TensorInfo& input = image_input(model);
  const PreprocessOptions options = resolve_preprocess(entries, &model);
  const std::optional frame = resolve_baked(entries, model).frame;
  const std::optional sizes = frame ? SizeRange{} : tensor_sizes(options);
  if (!sizes) {
    return std::nullopt;
  }
  const auto shape = [&](Size size, std::int64_t rows) {
    std::array axes = frame ? baked_shape(*frame) : ops::shape_for(options, size);
    axes[0] = fixed_batch(input).value_or(rows);
    return Shape(axes.end() - std::ssize(input.shape), axes.end());
  };
  return ShapeRange{shape(sizes->least, 1), shape(sizes->usual, batch), shape(sizes->most, batch)};
}

}  // namespace foveal
