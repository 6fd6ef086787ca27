#include "line/views.h"

#include <algorithm>

#include "line/tracking/motion.h"
#include "results/detections.h"
#include "results/fields/codes.h"
#include "results/fields/corners.h"
#include "results/fields/text.h"

namespace foveal {
namespace {

bool is_whole_in(const Detection& detection, const Result& result, const TrackPlan& plan) {
  return plan.settings.allow_cut || tracking::is_whole(detection.box, plan.view_in(result));
}

bool holds(const Detection& part, Point point) {
  const Box& box = part.box;
  if (point.x < box.x1 || point.x > box.x2 || point.y < box.y1 || point.y > box.y2) {
    return false;
  }
  const ops::Polygon corners = corners_of(part);
  const auto is_along = [&](ops::Vertex side) {
    const double way = dot(ops::Vertex{point.x, point.y} - corners[2], side);
    return way >= 0 && way <= dot(side, side);
  };
  return corners.empty() ||
         (is_along(corners[1] - corners[2]) && is_along(corners[3] - corners[2]));
}

/// Those that hold its centre, or with none, those that it touches.
std::vector<PartView*> parts_under(const Box& box, const Result& result,
                                   std::vector<PartView>& parts) {
  std::vector<PartView*> holding;
  std::vector<PartView*> touching;
  for (PartView& part : parts) {
    const Detection& detection = result.detections[part.row];
    if (holds(detection, {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2})) {
      holding.push_back(&part);
    } else if (box_iou(detection.box, box) > 0) {
      touching.push_back(&part);
    }
  }
  return holding.empty() ? touching : holding;
}

}  // namespace

FrameViews view_parts(const Result& result, const TrackPlan& plan) {
  // A detector may give one object a box for each of two classes.
  constexpr double kSameObject = 0.7;
  FrameViews views;
  std::vector<std::size_t> others;
  for (std::size_t row = 0; row < result.detections.size(); ++row) {
    const Detection& one = result.detections[row];
    const auto is_same = [&](const PartView& part) {
      const Detection& known = result.detections[part.row];
      return known.class_id != one.class_id && box_iou(known.box, one.box) > kSameObject;
    };
    if (!plan.follows(one.label)) {
      others.push_back(row);
    } else if (const auto same = std::ranges::find_if(views.parts, is_same);
               same != views.parts.end()) {
      same->own.push_back(row);
    } else {
      views.parts.push_back({row, is_whole_in(one, result, plan), {row}});
    }
  }
  for (const std::size_t row : others) {
    const std::vector under = parts_under(result.detections[row].box, result, views.parts);
    for (PartView* part : under) {
      (under.size() == 1 ? part->own : part->shared).push_back(row);
    }
    if (under.empty()) {
      views.strays.push_back({row});
    }
  }
  for (const Code& code : result.codes) {
    const auto [x, y] = centre_of(code);
    if (const std::vector under = parts_under({x, y, x, y}, result, views.parts);
        under.size() == 1) {
      under.front()->codes.push_back(code);
    }
  }
  for (PartView& part : views.parts) {
    std::ranges::sort(part.own);
    if (result.text) {
      Result own = rows_of(result, part.own, plan, part.is_whole);
      gather_text(own);
      part.text = own.text.value_or("");
      part.text_score = own.text_score;
    }
  }
  return views;
}

Result rows_of(const Result& result, std::span<const std::size_t> rows, const TrackPlan& plan,
               bool lie_on_whole_part) {
  Result some{.size = result.size, .full_list = result.full_list};
  for (const std::size_t row : rows) {
    Detection& one = some.detections.emplace_back(result.detections[row]);
    if (!lie_on_whole_part && !is_whole_in(one, result, plan)) {
      std::erase_if(one.then, [](const Later& later) { return !later.error; });
      one.text.clear();
    }
  }
  return some;
}

}  // namespace foveal
