#include "tasks/oriented/suppression.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

namespace foveal::tasks::oriented {
namespace {

/// The normal distribution that has a box's mean and covariance.
struct Gaussian {
  Gaussian(const Box& box, float angle) : x((box.x1 + box.x2) / 2), y((box.y1 + box.y2) / 2) {
    const double along = std::pow(box.x2 - box.x1, 2) / 12;
    const double across = std::pow(box.y2 - box.y1, 2) / 12;
    const double cos = std::cos(angle);
    const double sin = std::sin(angle);
    xx = along * cos * cos + across * sin * sin;
    yy = along * sin * sin + across * cos * cos;
    xy = (along - across) * cos * sin;
    spread = std::sqrt(along * across);
  }

  double x, y, xx = 0, yy = 0, xy = 0;
  /// The root of the determinant.
  double spread = 0;
};

/// Whether their Bhattacharyya distance is below the limit.
bool are_near(const Gaussian& a, const Gaussian& b, double limit) {
  const double x = a.x - b.x;
  const double y = a.y - b.y;
  const double xx = a.xx + b.xx;
  const double yy = a.yy + b.yy;
  const double xy = a.xy + b.xy;
  const double determinant = xx * yy - xy * xy;
  const double apart = (xx * y * y + yy * x * x - 2 * xy * x * y) / 4;
  return apart < limit * determinant &&
         apart / determinant + std::log(determinant / (4 * a.spread * b.spread)) / 2 < limit;
}

}  // namespace

std::vector<int> suppress_oriented(const Candidates& all, float iou, int most) {
  std::vector<int> order(all.boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return all.scores[i]; });
  // The IoU is 1 - sqrt(1 - exp(-distance)).
  const double limit = -std::log1p(-std::pow(1.0 - iou, 2));
  std::map<int, std::vector<Gaussian>> better_by_class;
  std::vector<int> kept;
  for (auto i = order.begin(); i != order.end() && std::ssize(kept) < most; ++i) {
    const Gaussian own(all.boxes[*i], all.values_of(*i).front());
    std::vector<Gaussian>& better = better_by_class[all.classes.empty() ? 0 : all.classes[*i]];
    if (std::ranges::none_of(better,
                             [&](const Gaussian& other) { return are_near(own, other, limit); })) {
      kept.push_back(*i);
    }
    better.push_back(own);
  }
  return kept;
}

}  // namespace foveal::tasks::oriented
