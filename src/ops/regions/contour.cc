// Follows a component's border, as Suzuki and Abe describe.

#include <array>
#include "ops/cpu/bands.h"
#include "ops/regions/region.h"

namespace foveal::ops {
namespace {

/// To a pixel's neighbours, anticlockwise from the right.
constexpr std::array<std::array<int, 2>, 8> kSteps{
    {{1, 0}, {1, -1}, {0, -1}, {-1, -1}, {-1, 0}, {-1, 1}, {0, 1}, {1, 1}}};

constexpr int opposite(int direction) { return direction ^ 4; }

}  // namespace

Contour outer_contour(RegionView component) {
  const Rect bounds = bounds_of(component);
  const Rect area{bounds.x - 1, bounds.y - 1, bounds.width + 2, bounds.height + 2};
  Arena arena;
  MutableImageView image{{PixelFormat::gray, area.width, area.height}};
  image.planes[0] = {arena.take<std::uint8_t>(std::size_t{1} * area.width * area.height).data(),
                     area.width};
  paint(component, area, image);

  using Pixel = Contour::value_type;
  const auto beside = [](Pixel pixel, int direction) {
    return Pixel{pixel[0] + kSteps[direction][0], pixel[1] + kSteps[direction][1]};
  };
  const auto is_set = [&](Pixel pixel) {
    return image.row(pixel[1] - area.y)[pixel[0] - area.x] != 0;
  };
  const Pixel first{component.front().begin, component.front().y};
  if (bounds.size() == Size{1, 1}) {
    return {first};
  }
  // The walk ends at the first neighbour of its start that comes clockwise from the right.
  int back = 0;
  while (!is_set(beside(first, back))) {
    back = (back + 7) % 8;
  }
  const Pixel last = beside(first, back);
  Contour contour;
  for (Pixel pixel = first;;) {
    int onward = back;
    do {
      onward = (onward + 1) % 8;
    } while (!is_set(beside(pixel, onward)));
    if (onward != opposite(back)) {
      contour.push_back(pixel);
    }
    if (pixel == last && beside(pixel, onward) == first) {
      return contour;
    }
    pixel = beside(pixel, onward);
    back = opposite(onward);
  }
}

}  // namespace foveal::ops
