#include "bringup/eval/box_scores.h"
#include "bringup/eval/overlaps.h"

#include <algorithm>

namespace foveal::eval {
namespace {

int most_for_each_image(Basis basis) { return basis == Basis::keypoints ? 20 : 100; }

/// With the rounding of NumPy's linspace, since an overlap can lie exactly on a threshold.
double least_overlap(int index) {
  return index == kOverlapCount - 1 ? 0.95 : index * ((0.95 - 0.5) / (kOverlapCount - 1)) + 0.5;
}

bool is_of_size(double area, int sizes) {
  constexpr std::array<double, kSizeCount> kEdges{0, 32 * 32, 96 * 96, 1e10};
  return sizes == kAnySize || (area >= kEdges[sizes - 1] && area <= kEdges[sizes]);
}

bool is_judged(const Object& object, int sizes) {
  return !object.is_crowd && !object.is_optional && is_of_size(object.area, sizes);
}

struct Candidate {
  const Object* object;
  double overlap;
};

std::vector<Candidate> candidates_for(const Detection& found, std::span<const Object> objects,
                                      Basis basis) {
  std::vector<Candidate> candidates;
  for (const Object& object : objects) {
    if (const double overlap = overlap_of(found, object, basis); overlap >= least_overlap(0)) {
      candidates.push_back({&object, overlap});
    }
  }
  return candidates;
}

/// The free object that a box overlaps most, where any that is judged beats any that is not.
const Object* best_match(std::span<const Candidate> candidates, int sizes, double least,
                         const std::vector<const Object*>& taken) {
  const Object* best = nullptr;
  std::pair best_rank(false, least);
  for (const auto& [object, overlap] : candidates) {
    const std::pair rank(is_judged(*object, sizes), overlap);
    if (overlap >= least && rank >= best_rank &&
        (object->is_crowd || std::ranges::find(taken, object) == taken.end())) {
      best = object;
      best_rank = rank;
    }
  }
  return best;
}

/// The mean, over recalls of 0, 0.01 and so on to 1, of the best precision at that recall or above.
double area_under(std::vector<double>& curve, std::size_t objects) {
  for (std::size_t i = curve.size(); i > 1; --i) {
    curve[i - 2] = std::max(curve[i - 2], curve[i - 1]);
  }
  constexpr int kSteps = 100;
  double sum = 0;
  std::size_t right = 1;
  for (int step = 0; step <= kSteps; ++step) {
    while (static_cast<double>(right) / objects < step * (1.0 / kSteps)) {
      ++right;
    }
    sum += right <= curve.size() ? curve[right - 1] : 0;
  }
  return sum / (kSteps + 1);
}

}  // namespace

Counts BoxScores::add(std::span<const Object> objects, std::span<const Detection> found) {
  std::array<std::array<std::vector<const Object*>, kOverlapCount>, kSizeCount> taken;
  const auto mark = [&](std::span<const Candidate> candidates, double area, int sizes, int index) {
    const Object* match = best_match(candidates, sizes, least_overlap(index), taken[sizes][index]);
    if (match == nullptr) {
      return is_of_size(area, sizes) ? Mark::wrong : Mark::neither;
    }
    taken[sizes][index].push_back(match);
    return is_judged(*match, sizes) ? Mark::right : Mark::neither;
  };

  Counts counts;
  for (const Object& object : objects) {
    counts.labelled += is_judged(object, kAnySize) ? 1 : 0;
    for (int sizes = 0; sizes < kSizeCount; ++sizes) {
      objects_[sizes] += is_judged(object, sizes) ? 1 : 0;
    }
  }
  for (int place = 0; place < std::ssize(found); ++place) {
    const double area = area_of(found[place], basis_);
    const std::vector<Candidate> candidates = candidates_for(found[place], objects, basis_);
    Marked marked{found[place].score, place};
    for (int i = 0; i < kSizeCount * kOverlapCount; ++i) {
      const int sizes = i / kOverlapCount;
      const int index = i % kOverlapCount;
      marked.marks[sizes][index] = mark(candidates, area, sizes, index);
    }
    if (const Mark at_half = marked.marks[kAnySize][0];
        marked.score > static_cast<float>(thresholds_.counts) && at_half != Mark::neither) {
      ++counts.predicted;
      counts.correct += static_cast<std::size_t>(at_half == Mark::right);
    }
    if (marked.score > static_cast<float>(thresholds_.map) && place < most_for_each_image(basis_)) {
      boxes_.push_back(marked);
    }
  }
  return counts;
}

void BoxScores::rank() { std::ranges::stable_sort(boxes_, std::greater(), &Marked::score); }

std::optional<double> BoxScores::average(const Selection& selection, Measure measure) const {
  const std::size_t objects = objects_[selection.sizes];
  if (objects == 0) {
    return std::nullopt;
  }
  const int first = selection.overlap.value_or(0);
  const int count = selection.overlap ? 1 : kOverlapCount;
  double sum = 0;
  for (int index = first; index < first + count; ++index) {
    Curve curve;
    double judged = 0;
    for (const Marked& box : boxes_) {
      const Mark mark =
          box.place < selection.most ? box.marks[selection.sizes][index] : Mark::neither;
      judged += mark != Mark::neither ? 1 : 0;
      if (mark == Mark::right) {
        curve.push_back((curve.size() + 1) / judged);
      }
    }
    sum += measure(curve, objects);
  }
  return sum / count;
}

std::optional<double> BoxScores::average_precision(const Selection& selection) const {
  return average(selection, area_under);
}

std::optional<double> BoxScores::average_recall(const Selection& selection) const {
  return average(selection, [](Curve& curve, std::size_t objects) {
    return static_cast<double>(curve.size()) / objects;
  });
}

}  // namespace foveal::eval
