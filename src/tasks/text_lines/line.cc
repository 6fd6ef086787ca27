#include "tasks/text_lines/line.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace foveal::tasks::text_lines {

Line::Line(const ops::Polygon& outline, double sum, double pixels) : sum_(sum), pixels_(pixels) {
  const auto length = [](ops::Vertex side) { return std::hypot(side.x, side.y); };
  const ops::Polygon core = ops::least_rectangle(outline);
  ops::Vertex along = core[0] - core[3];
  ops::Vertex across = core[0] - core[1];
  if (length(along) < length(across)) {
    std::swap(along, across);
  }
  centre_ = 0.5 * (core[0] + core[2]);
  width_ = length(along);
  height_ = length(across);
  way_ = (along.x < 0 ? -1 : 1) / width_ * along;
}

double Line::growth(double unclip) const {
  return unclip * width_ * height_ / (2 * (width_ + height_));
}

ops::Polygon Line::corners(double growth) const {
  const ops::Vertex x = (width_ / 2 + growth) * way_;
  const ops::Vertex y = (height_ / 2 + growth) * ops::Vertex{-way_.y, way_.x};
  return {centre_ + x + y, centre_ + x - y, centre_ - x - y, centre_ - x + y};
}

bool Line::join(const Line& other, double unclip) {
  // In units of the greater height: how far both together may stand out of a straight band.
  constexpr double kMostHeight = 1.5;
  constexpr double kLeastLikeness = 0.6;
  const Line& longer = width_ > other.width_ ? *this : other;
  const ops::Vertex step = other.centre_ - centre_;
  const auto [low, high] = std::minmax(height_, other.height_);
  const double gap = std::abs(dot(step, longer.way_)) - (width_ + other.width_) / 2;
  if (gap > growth(unclip) + other.growth(unclip) || std::abs(cross(step, longer.way_)) > high ||
      low < kLeastLikeness * high) {
    return false;
  }
  ops::Polygon outline = corners(0);
  std::ranges::copy(other.corners(0), std::back_inserter(outline));
  const Line both(outline, sum_ + other.sum_, pixels_ + other.pixels_);
  if (both.height_ > kMostHeight * high) {
    return false;
  }
  *this = both;
  return true;
}

void join_words(std::vector<Line>& lines, double unclip) {
  for (std::size_t first = 0; first < lines.size(); ++first) {
    for (std::size_t other = first + 1; other < lines.size(); ++other) {
      if (lines[first].join(lines[other], unclip)) {
        lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(other));
        // It is longer now, and may reach one that it did not.
        other = first;
      }
    }
  }
}

}  // namespace foveal::tasks::text_lines
