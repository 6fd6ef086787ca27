#include "ops/fit.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/memory.h"
#include "ops/homography.h"
#include "ops/orientation.h"

namespace foveal::ops {
namespace {

/// A sliver keeps one pixel.
int to_length(double exact, Rounding rounding) {
  const double length = rounding == Rounding::down ? std::trunc(exact) : std::nearbyint(exact);
  if (length > 1 << 30) {
    fail(ErrorCode::bad_image, "the image is too thin: it would be resized to {} pixels", length);
  }
  return std::max(1, static_cast<int>(length));
}

Geometry place(Size frame, Size tensor, Rect placed) {
  return {.tensor = tensor,
          .placed = placed,
          .scale_x = static_cast<double>(placed.width) / frame.width,
          .scale_y = static_cast<double>(placed.height) / frame.height,
          .picture = frame};
}

Size resized_for_crop(const PreprocessOptions& options, Size frame) {
  const auto enlarged = [&](int side) {
    return options.short_side > 0 ? options.short_side
                                  : to_length(side / options.crop_pct, Rounding::down);
  };
  const Size goal{enlarged(options.size.width), enlarged(options.size.height)};
  if (options.crop_mode == CropMode::squash) {
    return goal;
  }
  if (options.crop_mode == CropMode::center && goal.width == goal.height) {
    // torchvision's Resize(n)
    const double short_side = std::min(frame.width, frame.height);
    const auto scaled = [&](double side) {
      return to_length(goal.width * side / short_side, options.rounding.value_or(Rounding::down));
    };
    return {scaled(frame.width), scaled(frame.height)};
  }
  // timm's ResizeKeepRatio
  const double across = static_cast<double>(frame.width) / goal.width;
  const double down = static_cast<double>(frame.height) / goal.height;
  const double ratio =
      options.crop_mode == CropMode::border ? std::max(across, down) : std::min(across, down);
  const Rounding rounding = options.rounding.value_or(Rounding::even);
  return {to_length(frame.width / ratio, rounding), to_length(frame.height / ratio, rounding)};
}

Geometry crop(const PreprocessOptions& options, Size frame) {
  // torchvision pads half of a shortfall rounded down, and Transformers rounded up.
  const auto offset = [&](int length, int kept) {
    const double half = (length - kept) / 2.0;
    if (options.crop_rounding == Rounding::down) {
      return -static_cast<int>(std::floor(half));
    }
    return -static_cast<int>(half >= 0 ? std::nearbyint(half) : std::trunc(half));
  };
  const Size resized = resized_for_crop(options, frame);
  return place(frame, options.size,
               {offset(resized.width, options.size.width),
                offset(resized.height, options.size.height), resized.width, resized.height});
}

Geometry pad(const PreprocessOptions& options, Size frame, Size resized, Size tensor) {
  if (options.stride > 0) {
    tensor = {round_up(resized.width, options.stride), round_up(resized.height, options.stride)};
  }
  const bool centred = options.anchor == Anchor::center;
  return place(frame, tensor,
               {centred ? (tensor.width - resized.width) / 2 : 0,
                centred ? (tensor.height - resized.height) / 2 : 0, resized.width, resized.height});
}

Geometry letterbox(const PreprocessOptions& options, Size frame) {
  double ratio = std::min(static_cast<double>(options.size.width) / frame.width,
                          static_cast<double>(options.size.height) / frame.height);
  ratio = options.upscale ? ratio : std::min(ratio, 1.0);
  const Rounding rounding = options.rounding.value_or(Rounding::even);
  const Size resized{to_length(frame.width * ratio, rounding),
                     to_length(frame.height * ratio, rounding)};
  Geometry geometry = pad(options, frame, resized, options.size);
  if (options.gain != Gain::each_axis) {
    geometry.scale_x = geometry.scale_y = ratio;
  }
  return geometry;
}

Geometry line(const PreprocessOptions& options, Size frame) {
  const auto [most, height] = options.size;
  const int width = static_cast<int>(std::min<double>(
      std::ceil(height * (static_cast<double>(frame.width) / frame.height)), most));
  const int padded = options.stride > 0 ? std::min(round_up(width, options.stride), most) : most;
  return place(frame, {padded, height}, {0, 0, width, height});
}

/// The width and height of the largest box of the tensor's shape in the picture.
std::pair<double, double> cover_sides(Size picture, Size tensor) {
  const double has = static_cast<double>(picture.width) / picture.height;
  const double wanted = static_cast<double>(tensor.width) / tensor.height;
  return {has > wanted ? wanted * picture.height : picture.width,
          has < wanted ? picture.width / wanted : picture.height};
}

/// The picture's edges fall between the tensor's pixels. `placed` has the whole pixels around them,
/// and `frame_to_picture` the fractions that are left.
Geometry cover(Size frame, Size tensor) {
  const auto [width, height] = cover_sides(frame, tensor);
  const double across = tensor.width / width;
  const double down = tensor.height / height;
  const double left = (frame.width - width) / 2 * across;
  const double top = (frame.height - height) / 2 * down;
  const Size around{to_length(tensor.width + 2 * std::ceil(left), Rounding::down),
                    to_length(tensor.height + 2 * std::ceil(top), Rounding::down)};
  Geometry geometry = place(frame, tensor,
                            {(tensor.width - around.width) / 2, (tensor.height - around.height) / 2,
                             around.width, around.height});
  const Homography to_placed{across, 0, std::ceil(left) - left, 0, down, std::ceil(top) - top, 0,
                             0,      1};
  geometry.frame_to_picture =
      product({1 / geometry.scale_x, 0, 0, 0, 1 / geometry.scale_y, 0, 0, 0, 1}, to_placed);
  return geometry;
}

/// Rounding down, this is torchvision's Resize with a max_size. Otherwise it is DETR's rule.
Size resized_by_short_side(const PreprocessOptions& options, Size frame) {
  const double least = std::min(frame.width, frame.height);
  const double most = std::max(frame.width, frame.height);
  const double limit = options.max_side > 0 ? options.max_side : INFINITY;
  int short_side = options.short_side;
  int long_side = to_length(std::min(short_side * most / least, limit + 1), Rounding::down);
  if (options.rounding == Rounding::down) {
    if (long_side > limit) {
      const double unlimited = std::trunc(short_side * most / least);
      short_side = to_length(limit * short_side / unlimited, Rounding::down);
      long_side = options.max_side;
    }
  } else if (most / least * short_side > limit) {
    const double exact = limit * least / most;
    short_side = to_length(exact, Rounding::even);
    long_side = to_length(short_side == least ? most : exact * most / least, Rounding::down);
  }
  return frame.width < frame.height ? Size{short_side, long_side} : Size{long_side, short_side};
}

/// The tensor's size follows the picture's.
Geometry follow(const PreprocessOptions& options, Size frame, Size resized) {
  const Geometry geometry = pad(options, frame, resized, resized);
  if (options.size != Size{} && options.size != geometry.tensor) {
    fail(ErrorCode::bad_image,
         "the image {} {}x{} and the model takes {}x{}; set preprocess.fit to stretch, crop or "
         "letterbox",
         resized == frame ? "is" : "becomes", resized.width, resized.height, options.size.width,
         options.size.height);
  }
  return geometry;
}

Geometry fit_picture(const PreprocessOptions& options, Size picture) {
  switch (options.fit) {
    case Fit::crop: return crop(options, picture);
    case Fit::letterbox: return letterbox(options, picture);
    case Fit::none: return follow(options, picture, picture);
    case Fit::short_side: return follow(options, picture, resized_by_short_side(options, picture));
    case Fit::cover: return cover(picture, options.size);
    case Fit::line: return line(options, picture);
    case Fit::stretch: break;
  }
  return place(picture, options.size, {0, 0, options.size.width, options.size.height});
}

}  // namespace

Geometry fit_frame(const PreprocessOptions& options, Size frame, Rect region) {
  require(frame.width > 0 && frame.height > 0, "a frame cannot be {}x{}", frame.width,
          frame.height);
  region = region == Rect{} ? Rect{0, 0, frame.width, frame.height} : region;
  if (region.width > frame.width - region.x || region.height > frame.height - region.y) {
    fail(ErrorCode::bad_image, "the region of {}x{} at ({}, {}) reaches outside the {}x{} image",
         region.width, region.height, region.x, region.y, frame.width, frame.height);
  }
  const Orientation orientation(region, options.rotate, options.flip);
  Size picture = orientation.size();
  Homography to_picture = orientation.from_frame();
  for (const Step& step : options.steps) {
    if (step.op == Step::Op::warp) {
      picture = step.size == Size{} ? picture : step.size;
      // A warp's matrix has pixels' centres at whole coordinates, and a box has their corners.
      to_picture =
          product(shift(0.5, 0.5), product(step.matrix, product(shift(-0.5, -0.5), to_picture)));
    }
  }
  Geometry geometry = fit_picture(options, picture);
  geometry.frame = frame;
  geometry.region = region;
  geometry.frame_to_picture = product(geometry.frame_to_picture, to_picture);
  return geometry;
}

Box cover_box(Size picture, Size tensor) {
  const auto [width, height] = cover_sides(picture, tensor);
  const double left = (picture.width - width) / 2;
  const double top = (picture.height - height) / 2;
  return {static_cast<float>(left), static_cast<float>(top), static_cast<float>(left + width),
          static_cast<float>(top + height)};
}

Rect region_around(const Box& box, Size frame) {
  require(std::isfinite(box.x1 + box.y1 + box.x2 + box.y2) && box.x1 <= box.x2 && box.y1 <= box.y2,
          "({}, {}, {}, {}) is no box", box.x1, box.y1, box.x2, box.y2);
  const auto span = [](double from, double to, int length) {
    const int first = static_cast<int>(std::clamp<double>(std::floor(from), 0, length - 1));
    return std::pair(
        first, static_cast<int>(std::clamp<double>(std::ceil(to), first + 1, length)) - first);
  };
  const auto [x, width] = span(box.x1, box.x2, frame.width);
  const auto [y, height] = span(box.y1, box.y2, frame.height);
  return {x, y, width, height};
}

Rect covered(const Geometry& geometry) {
  const Rect& placed = geometry.placed;
  const int x = std::max(placed.x, 0);
  const int y = std::max(placed.y, 0);
  return {x, y, std::min(placed.x + placed.width, geometry.tensor.width) - x,
          std::min(placed.y + placed.height, geometry.tensor.height) - y};
}

}  // namespace foveal::ops
