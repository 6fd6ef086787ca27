#include "ops/sample/checks.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"

namespace foveal::ops {
namespace {

/// The first address of a tensor, and the one after its last.
std::pair<std::uintptr_t, std::uintptr_t> extent(const TensorView& tensor) {
  auto start = reinterpret_cast<std::uintptr_t>(tensor.data);
  auto end = start + size_of(tensor.dtype);
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    (tensor.strides[axis] < 0 ? start : end) += (tensor.shape[axis] - 1) * tensor.strides[axis];
  }
  return {start, end};
}

}  // namespace

void require_finite(std::string_view op, std::span<const Box> boxes) {
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const auto [x1, y1, x2, y2] = boxes[i];
    require(std::isfinite(x1) && std::isfinite(y1) && std::isfinite(x2) && std::isfinite(y2),
            "{} needs finite boxes, but box {} is ({}, {}, {}, {})", op, i, x1, y1, x2, y2);
  }
}

void require_floats(std::string_view op, const TensorView& tensor, std::string_view axes) {
  const Shape& shape = tensor.shape;
  const auto in_range = [](std::int64_t length) { return length >= 0 && length <= kMaxSide; };
  if (std::ssize(shape) != std::ranges::count(axes, ',') + 1 ||
      !std::ranges::all_of(shape, in_range) || std::count(shape.begin() + 1, shape.end(), 0) != 0) {
    fail(ErrorCode::bad_argument, "{} needs a tensor of shape {}, not {}", op, axes,
         describe(shape));
  }
  require(tensor.dtype == DType::f32 || tensor.dtype == DType::f16, "{} takes f32 or f16, not {}",
          op, name(tensor.dtype));
  require(tensor.strides.size() == shape.size(), "a tensor of {} has {} axes but {} strides", op,
          shape.size(), tensor.strides.size());
  require(tensor.memory != Memory::cuda, "{} cannot reach a tensor in CUDA memory", op);
  require(tensor.data != nullptr || shape[0] == 0, "the {} tensor of {} has no data", axes, op);
  for (const std::int64_t stride : tensor.strides) {
    require((reinterpret_cast<std::uintptr_t>(tensor.data) | stride) % size_of(tensor.dtype) == 0,
            "the address and the stride ({}) of {} elements must be multiples of {}", stride,
            name(tensor.dtype), size_of(tensor.dtype));
  }
}

void require_apart(std::string_view op, const TensorView& in, const TensorView& out) {
  const auto [in_start, in_end] = extent(in);
  const auto [out_start, out_end] = extent(out);
  require(in.shape[0] == 0 || out.shape[0] == 0 || in_end <= out_start || out_end <= in_start,
          "the input of {} at {} overlaps its output at {}", op, in.data, out.data);
}

}  // namespace foveal::ops
