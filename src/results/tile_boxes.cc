// Merges the boxes of overlapping tiles.
//
// Two tiles can be compared only where both looked. So two boxes are pieces of one object if they
// agree within that strip, whatever lies outside it. Boxes that one tile told apart stay apart.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "results/detections.h"

namespace foveal {
namespace {

/// The share of two boxes that must coincide.
constexpr float kAgreement = 0.5F;
/// A model stops a little short of a tile's edge: by this share of the tile's side, or two pixels.
constexpr float kEdgeShare = 0.015F;

float area_of(const Box& box) {
  return std::max(box.x2 - box.x1, 0.0F) * std::max(box.y2 - box.y1, 0.0F);
}

Box common_part(const Box& a, const Box& b) {
  return {std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)};
}

Box hull_of(const Box& a, const Box& b) {
  return {std::min(a.x1, b.x1), std::min(a.y1, b.y1), std::max(a.x2, b.x2), std::max(a.y2, b.y2)};
}

bool lies_within(const Box& inner, const Box& outer) { return hull_of(inner, outer) == outer; }

Box grown(const Box& box, float by) { return {box.x1 - by, box.y1 - by, box.x2 + by, box.y2 + by}; }

/// A tile without the margins of those edges that cut through the region.
Box inside_of(const Rect& tile, const Rect& region) {
  const Box inner =
      grown(box_of(tile), -std::max(2.0F, kEdgeShare * std::max(tile.width, tile.height)));
  const Box own = box_of(tile);
  const Box all = box_of(region);
  return {own.x1 > all.x1 ? inner.x1 : -INFINITY, own.y1 > all.y1 ? inner.y1 : -INFINITY,
          own.x2 < all.x2 ? inner.x2 : INFINITY, own.y2 < all.y2 ? inner.y2 : INFINITY};
}

/// What one tile saw of an object.
struct Piece : Detection {
  Box tile;
  Box inside;

  [[nodiscard]] bool is_cut() const { return !lies_within(box, inside); }

  /// Whether `other` goes on beyond an edge that cuts this piece.
  [[nodiscard]] bool runs_into(const Box& other) const {
    return (box.x1 < inside.x1 && other.x1 < tile.x1) ||
           (box.x2 > inside.x2 && other.x2 > tile.x2) ||
           (box.y1 < inside.y1 && other.y1 < tile.y1) || (box.y2 > inside.y2 && other.y2 > tile.y2);
  }

  /// Whether an edge that cuts this piece is still the end of its `object`.
  [[nodiscard]] bool leaves_open(const Box& object) const {
    return (box.x1 < inside.x1 && object.x1 >= tile.x1) ||
           (box.x2 > inside.x2 && object.x2 <= tile.x2) ||
           (box.y1 < inside.y1 && object.y1 >= tile.y1) ||
           (box.y2 > inside.y2 && object.y2 <= tile.y2);
  }
};

/// Evidence that two pieces are of one object.
struct Link {
  /// The first is a cut remnant of the second, which counts only if it has no other match there.
  bool is_remnant;
  /// Within the strip: of the boxes, times that of each attribute.
  double likeness;
  std::size_t first;
  std::size_t second;
};

struct Object : Detection {
  /// Some tile's edge cuts it, and the next tile saw no more of it.
  bool is_open = false;
};

class BoxMerger {
 public:
  BoxMerger(const TileGrid& grid, std::span<const Result> results, bool agnostic)
      : agnostic_(agnostic) {
    for (std::size_t i = 0; i < grid.tiles().size(); ++i) {
      const Rect& tile = grid.tiles()[i];
      for (const Detection& found : results[i].detections) {
        pieces_.push_back({in_frame(found, tile), box_of(tile), inside_of(tile, grid.region())});
        groups_.push_back({pieces_.size() - 1});
      }
    }
    group_of_.resize(pieces_.size());
    std::iota(group_of_.begin(), group_of_.end(), 0);
  }

  std::vector<Object> merge() {
    for (const Link& link : find_links()) {
      join(link);
    }
    std::vector<Object> objects;
    for (const Group& group : groups_) {
      if (!group.empty()) {
        objects.push_back(object_of(group));
      }
    }
    return objects;
  }

 private:
  using Group = std::vector<std::size_t>;

  /// Strongest first.
  [[nodiscard]] std::vector<Link> find_links() const {
    Group from_left = group_of_;
    std::ranges::sort(from_left, {}, [&](std::size_t i) { return pieces_[i].box.x1; });
    std::vector<Link> links;
    for (auto one = from_left.begin(); one != from_left.end(); ++one) {
      const float right = pieces_[*one].box.x2 + 2;
      for (auto other = one + 1; other != from_left.end() && pieces_[*other].box.x1 < right;
           ++other) {
        compare(std::min(*one, *other), std::max(*one, *other), links);
      }
    }
    std::ranges::sort(links, {}, [](const Link& link) {
      return std::tuple(link.is_remnant, -link.likeness, link.first, link.second);
    });
    return links;
  }

  void compare(std::size_t i, std::size_t j, std::vector<Link>& links) const {
    const Piece& a = pieces_[i];
    const Piece& b = pieces_[j];
    const Box strip = common_part(a.tile, b.tile);
    if (a.tile == b.tile || area_of(common_part(a.box, strip)) == 0 ||
        area_of(common_part(b.box, strip)) == 0) {
      return;
    }
    // With a pixel to spare, or the two boxes of a hairline might not even touch.
    const Box of_a = grown(common_part(a.box, strip), 1);
    const Box of_b = grown(common_part(b.box, strip), 1);
    const float shared = area_of(common_part(of_a, of_b));
    const float iou = shared / (area_of(of_a) + area_of(of_b) - shared);
    const bool is_alike = agnostic_ || a.class_id == b.class_id;
    // The two pieces of a slanting line share only a corner of their boxes.
    const bool continues = a.runs_into(b.box) && b.runs_into(a.box) && shared > 0;
    // Two bars that cross in the strip have one box there.
    const auto likeness = [&] {
      double product = iou;
      for (const Attribute* attribute : attributes_of(a)) {
        product *= attribute->similarity_within(a, b, strip);
      }
      return product;
    };
    if (is_alike && (iou >= kAgreement || continues)) {
      links.push_back({false, likeness(), i, j});
    }
    // A model often takes a part of an object for another class.
    const auto is_remnant = [&](const Piece& part, const Box& in_strip, const Piece& of) {
      const bool is_seen_better = !of.is_cut() && lies_within(part.box, of.tile);
      return part.runs_into(of.box) && (is_alike ? shared >= kAgreement * area_of(in_strip)
                                                 : iou >= kAgreement && is_seen_better);
    };
    if (is_remnant(a, of_a, b)) {
      links.push_back({true, likeness(), i, j});
    }
    if (is_remnant(b, of_b, a)) {
      links.push_back({true, likeness(), j, i});
    }
  }

  void join(const Link& link) {
    Group& first = groups_[group_of_[link.first]];
    Group& second = groups_[group_of_[link.second]];
    const auto first_has_tile_of = [&](std::size_t other) {
      return std::ranges::any_of(
          first, [&](std::size_t own) { return pieces_[own].tile == pieces_[other].tile; });
    };
    if (link.is_remnant ? first_has_tile_of(link.second)
                        : std::ranges::any_of(second, first_has_tile_of)) {
      return;
    }
    for (const std::size_t piece : std::exchange(first, {})) {
      group_of_[piece] = group_of_[link.second];
      second.push_back(piece);
    }
  }

  /// The box is that of the best piece that is whole, and otherwise the box around all of them.
  [[nodiscard]] Object object_of(const Group& group) const {
    Box hull = pieces_[group.front()].box;
    for (const std::size_t i : group) {
      hull = hull_of(hull, pieces_[i].box);
    }
    const auto is_whole = [&](const Piece& piece) {
      return !piece.is_cut() && lies_within(hull, piece.tile);
    };
    const Piece& best = pieces_[std::ranges::max(group, {}, [&](std::size_t i) {
      return std::tuple(is_whole(pieces_[i]), !pieces_[i].is_cut(), pieces_[i].score);
    })];
    Object object{static_cast<const Detection&>(best)};
    object.box = is_whole(best) ? best.box : hull;
    for (const std::size_t i : group) {
      const Piece& piece = pieces_[i];
      object.score = std::max(object.score, piece.class_id == best.class_id ? piece.score : 0);
      object.is_open |= !is_whole(best) && piece.leaves_open(hull);
    }
    if (!is_whole(best)) {
      join_attributes(group, best, object);
    }
    return object;
  }

  void join_attributes(const Group& group, const Piece& best, Detection& object) const {
    std::vector<AttributePiece> pieces{{best, best.inside}};
    for (const std::size_t i : group) {
      if (&pieces_[i] != &best) {
        pieces.push_back({pieces_[i], pieces_[i].inside});
      }
    }
    for (const Attribute* attribute : attributes_of(object)) {
      attribute->join(pieces, object);
    }
  }

  bool agnostic_;
  std::vector<Piece> pieces_;
  std::vector<Group> groups_;
  std::vector<std::size_t> group_of_;
};

/// A box from the pass over the whole frame is coarse, so it counts only where the tiles fail: no
/// tile holds it, and what they found does not fill it. It then takes the place of their fragments.
void add_large(const Detection& large, const TileGrid& grid, bool agnostic,
               std::vector<Object>& objects, std::vector<Detection>& added) {
  const auto shared_with = [&](const Object& object) {
    return agnostic || object.class_id == large.class_id
               ? area_of(common_part(object.box, large.box))
               : 0;
  };
  float filled = 0;
  for (const Object& object : objects) {
    filled += object.is_open ? 0 : shared_with(object);
  }
  if (filled >= kAgreement * area_of(large.box) ||
      std::ranges::any_of(grid.tiles(), [&](const Rect& tile) {
        return lies_within(large.box, inside_of(tile, grid.region()));
      })) {
    return;
  }
  Detection& kept = added.emplace_back(large);
  std::erase_if(objects, [&](const Object& object) {
    const bool is_fragment =
        object.is_open && shared_with(object) > kAgreement * area_of(object.box);
    kept.score = is_fragment ? std::max(kept.score, object.score) : kept.score;
    return is_fragment;
  });
}

}  // namespace

std::vector<Detection> merge_boxes(const TileGrid& grid, std::span<const Result> tiles,
                                   const Reporting& reporting) {
  std::vector<Object> objects = BoxMerger(grid, tiles, reporting.is_class_agnostic).merge();
  std::vector<Detection> merged;
  if (tiles.size() > grid.tiles().size()) {
    for (const Detection& large : tiles.back().detections) {
      add_large(in_frame(large, grid.region()), grid, reporting.is_class_agnostic, objects, merged);
    }
  }
  merged.insert(merged.end(), objects.begin(), objects.end());
  std::ranges::stable_sort(merged, std::greater(), &Detection::score);
  merged.resize(std::min<std::size_t>(merged.size(), reporting.max_rows));
  return merged;
}

}  // namespace foveal
