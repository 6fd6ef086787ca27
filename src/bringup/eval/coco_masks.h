#pragma once

// COCO's two ways to write a mask.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>
#include "ops/regions/polygon.h"
#include "ops/regions/region.h"

namespace foveal::eval {

/// The very pixels that pycocotools gives these polygons in an image of this size.
ops::Region fill_polygons(std::span<const ops::Polygon> polygons, Size image);

/// From the lengths of the runs of 0 and of 1 in turn, column by column. Throws `bad_file` unless
/// they fill the image.
ops::Region region_from_counts(std::span<const std::int64_t> counts, Size image);

/// Those lengths, from their compressed text.
std::vector<std::int64_t> unpack_counts(std::string_view text);

}  // namespace foveal::eval
