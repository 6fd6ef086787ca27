// The operators on regions.

#include <algorithm>
#include <iterator>
#include <string_view>
#include "core/fail.h"
#include "core/formats.h"
#include "ops/arguments.h"
#include "ops/regions/scan.h"

namespace foveal::ops {
namespace {

Region foreground_of(std::string_view op, const ImageView& in) {
  require_plain(op, in, {}, {DType::u8, DType::u16});
  require(in.format == PixelFormat::gray, "{} takes a grey image, not {}", op, describe(in));
  return region_where(in, 0, /*is_equal=*/false);
}

Component measure(RegionView region) {
  Component component{bounds_of(region), pixels_in(region)};
  for (const auto& [y, begin, end] : region) {
    component.x += (begin + end - 1) / 2.0 * (end - begin);
    component.y += 1.0 * y * (end - begin);
  }
  component.x /= component.pixels;
  component.y /= component.pixels;
  return component;
}

}  // namespace

std::vector<Component> connected_components(const ImageView& in, std::span<std::int32_t> labels,
                                            int connectivity) {
  constexpr std::string_view kOp = "connected_components";
  require(connectivity == 4 || connectivity == 8, "{} takes a connectivity of 4 or 8, not {}", kOp,
          connectivity);
  const Region foreground = foreground_of(kOp, in);
  const std::size_t width = in.width;
  require(labels.empty() || labels.size() == width * in.height, "{} needs {} labels, not {}", kOp,
          width * in.height, labels.size());
  std::ranges::fill(labels, 0);
  std::vector<Component> components;
  for (const Region& region : components_of(foreground, connectivity == 8)) {
    components.push_back(measure(region));
    for (const auto& [y, begin, end] : labels.empty() ? RegionView() : region) {
      std::ranges::fill(labels.subspan(y * width + begin, end - begin),
                        static_cast<std::int32_t>(components.size()));
    }
  }
  return components;
}

std::vector<Contour> find_contours(const ImageView& in) {
  std::vector<Contour> contours;
  std::ranges::transform(components_of(foreground_of("find_contours", in)),
                         std::back_inserter(contours), outer_contour);
  return contours;
}

}  // namespace foveal::ops
