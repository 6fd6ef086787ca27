#include "results/blobs.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include "results/fields/instance_masks.h"

namespace foveal {

std::vector<Detection> find_blobs(std::span<const ClassRegion> classes, int most) {
  struct Blob {
    const ClassRegion* of;
    std::int64_t size;
    ops::Region pixels;
  };
  std::vector<Blob> blobs;
  for (const ClassRegion& one : classes) {
    for (ops::Region& component : ops::components_of(one.pixels)) {
      blobs.push_back({&one, ops::pixels_in(component), std::move(component)});
    }
  }
  const std::span kept = std::span(blobs).first(std::min<std::size_t>(blobs.size(), most));
  std::ranges::partial_sort(blobs, blobs.begin() + std::ssize(kept), {}, [](const Blob& blob) {
    return std::tuple(-blob.size, blob.pixels.front(), blob.of->class_id);
  });
  std::vector<Detection> detections;
  for (const auto& [of, size, pixels] : kept) {
    detections.push_back({of->class_id, of->label, 1, box_of(ops::bounds_of(pixels))});
    set_mask(detections.back(), pixels);
  }
  return detections;
}

std::vector<Detection> merge_blobs(const TileGrid& grid, std::span<const Result> tiles, int most) {
  std::vector<ClassRegion> classes;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    const Rect& tile = grid.tiles()[i];
    for (const Detection& blob : tiles[i].detections) {
      const auto known = std::ranges::find(classes, blob.class_id, &ClassRegion::class_id);
      ClassRegion& own = known != classes.end()
                             ? *known
                             : classes.emplace_back(ClassRegion{blob.class_id, blob.label});
      for (const auto& [y, begin, end] : runs_of(blob)) {
        own.pixels.push_back({y + tile.y, begin + tile.x, end + tile.x});
      }
    }
  }
  for (ClassRegion& one : classes) {
    one.pixels = ops::united(std::move(one.pixels));
  }
  return find_blobs(classes, most);
}

}  // namespace foveal
