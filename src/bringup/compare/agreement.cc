#include "bringup/compare/agreement.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>

#include "core/tensors.h"

namespace foveal::compare {
namespace {

/// Boxes that overlap less are two objects, and not one that has moved.
constexpr double kSameObjectIou = 0.3;
constexpr double kSmallestMaskShare = 1e-3;
/// A smaller class has no steady IoU, but from this many pixels it must be on both sides.
constexpr std::int64_t kSmallestPatch = 25;

double box_iou(const Box& a, const Box& b) {
  const auto area = [](const Box& box) {
    return std::max<double>(box.x2 - box.x1, 0) * std::max<double>(box.y2 - box.y1, 0);
  };
  const double shared = area(
      {std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)});
  // Clipping to the frame can leave a box with no area.
  return a == b ? 1 : shared / std::max(area(a) + area(b) - shared, 1e-12);
}

std::size_t class_at(const Image& mask, int x, int y) {
  std::uint16_t wide = 0;
  if (mask.dtype == DType::u8) {
    return mask.row(y)[x];
  }
  std::memcpy(&wide, mask.row(y) + x * sizeof(wide), sizeof(wide));
  return wide;
}

class Judge {
 public:
  Judge(const Result& a, const Result& b, double threshold, const AnswerLimits& limits)
      : a_(a), b_(b), doubtful_(threshold + limits.margin), limits_(limits) {}

  Agreement judge() {
    if (a_.verdict && b_.verdict && a_.verdict->ok != b_.verdict->ok) {
      result_.changes_verdict = true;
      note(1, true, a_.verdict->ok ? "A is OK and B is NG" : "A is NG and B is OK");
    }
    if (a_.size == b_.size) {
      judge_classes();
      judge_objects();
      judge_masks();
      judge_outputs();
    } else {
      note(1, true,
           fmt::format("the image is {}x{} in A and {}x{} in B", a_.size.width, a_.size.height,
                       b_.size.width, b_.size.height));
    }
    constexpr std::size_t kMostNamed = 3;
    if (const std::size_t count = faults_.size(); count > kMostNamed + 1) {
      faults_.resize(kMostNamed);
      faults_.push_back(fmt::format("and {} more", count - kMostNamed));
    }
    result_.pass = faults_.empty();
    result_.difference = fmt::format("{}", fmt::join(faults_, "; "));
    result_.disagreement = result_.changes_verdict
                               ? 2
                               : std::min(result_.disagreement, 0.999) + (result_.pass ? 0 : 1);
    return result_;
  }

 private:
  void note(double size, bool is_fault, std::string text) {
    result_.disagreement = std::max(result_.disagreement, size);
    if (is_fault) {
      faults_.push_back(std::move(text));
    }
  }

  void judge_scores(const std::string& label, double a, double b) {
    const double error = std::abs(a - b);
    result_.score_error = std::max(result_.score_error.value_or(0), error);
    note(error, error > limits_.max_score,
         fmt::format("{} scores {:.2f} in A and {:.2f} in B", label, a, b));
  }

  void judge_alone(const auto& found, bool is_in_a) {
    if (found.score <= doubtful_) {
      ++result_.set_aside;
      return;
    }
    ++(is_in_a ? result_.missing : result_.extra);
    note(found.score, true,
         fmt::format("B {} {} {:.2f}", is_in_a ? "misses" : "adds", found.label, found.score));
  }

  /// How far `side` puts this class behind its own best. One that it does not list scores 0.
  static double lead_over(const Result& side, int class_id) {
    const auto found = std::ranges::find(side.classes, class_id, &Classification::class_id);
    return side.classes.front().score - (found != side.classes.end() ? found->score : 0);
  }

  void judge_classes() {
    if (a_.classes.empty() || b_.classes.empty()) {
      if (a_.classes.size() != b_.classes.size()) {
        judge_alone((b_.classes.empty() ? a_ : b_).classes.front(), b_.classes.empty());
      }
      return;
    }
    const Classification& a = a_.classes.front();
    const Classification& b = b_.classes.front();
    result_.same_top_class = a.class_id == b.class_id;
    if (a.class_id == b.class_id) {
      return judge_scores(a.label, a.score, b.score);
    }
    const double lead = std::max(lead_over(a_, b.class_id), lead_over(b_, a.class_id));
    note(lead, lead > limits_.margin || limits_.margin == 0,
         fmt::format("the top class is {} {:.2f} in A and {} {:.2f} in B", a.label, a.score,
                     b.label, b.score));
  }

  void judge_pair(const Detection& a, const Detection& b, double iou) {
    if (std::max(a.score, b.score) <= doubtful_) {
      ++result_.set_aside;
      return;
    }
    ++result_.matched;
    result_.box_iou = std::min(result_.box_iou.value_or(1), iou);
    note(1 - iou, iou < limits_.min_iou,
         fmt::format("the boxes of {} have an IoU of {:.2f}", a.label, iou));
    judge_scores(a.label, a.score, b.score);
  }

  void judge_objects() {
    const std::vector<Detection>& a = a_.detections;
    const std::vector<Detection>& b = b_.detections;
    std::vector<std::tuple<double, std::size_t, std::size_t>> overlaps;
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < b.size(); ++j) {
        const double iou = box_iou(a[i].box, b[j].box);
        if (a[i].class_id == b[j].class_id && iou >= std::min(kSameObjectIou, limits_.min_iou)) {
          overlaps.emplace_back(-iou, i, j);
        }
      }
    }
    std::ranges::sort(overlaps);
    std::vector<bool> is_matched(a.size() + b.size());
    for (const auto& [negated_iou, i, j] : overlaps) {
      if (!is_matched[i] && !is_matched[a.size() + j]) {
        is_matched[i] = is_matched[a.size() + j] = true;
        judge_pair(a[i], b[j], -negated_iou);
      }
    }
    for (std::size_t i = 0; i < is_matched.size(); ++i) {
      if (!is_matched[i]) {
        judge_alone(i < a.size() ? a[i] : b[i - a.size()], i < a.size());
      }
    }
  }

  [[nodiscard]] std::string segment_label(int class_id) const {
    for (const Result* side : {&a_, &b_}) {
      const auto found = std::ranges::find(side->segments, class_id, &Segment::class_id);
      if (found != side->segments.end()) {
        return found->label;
      }
    }
    return "what the model did not see";
  }

  void judge_masks() {
    const Image& a = a_.mask;
    const Image& b = b_.mask;
    if (a.size() != b.size()) {
      return note(1, true, "only one has a mask");
    }
    if (a.size() == Size{}) {
      return;
    }
    std::vector<std::int64_t> shared(1 << (a.dtype == DType::u8 && b.dtype == DType::u8 ? 8 : 16));
    std::vector<std::int64_t> either(shared.size());
    for (int y = 0; y < a.height; ++y) {
      for (int x = 0; x < a.width; ++x) {
        const std::size_t in_a = class_at(a, x, y);
        const std::size_t in_b = class_at(b, x, y);
        ++either[in_a];
        ++(in_a == in_b ? shared : either)[in_b];
      }
    }
    for (int id = 0; id < std::ssize(shared); ++id) {
      if (either[id] >= kSmallestMaskShare * a.width * a.height) {
        const double iou = static_cast<double>(shared[id]) / static_cast<double>(either[id]);
        result_.mask_iou = std::min(result_.mask_iou.value_or(1), iou);
        note(1 - iou, iou < limits_.min_mask_iou,
             fmt::format("the masks of {} have an IoU of {:.2f}", segment_label(id), iou));
      } else if (either[id] >= kSmallestPatch) {
        judge_patch(id, either[id]);
      }
    }
  }

  void judge_patch(int class_id, std::int64_t pixels) {
    const auto has_it = [&](const Result& side) {
      return std::ranges::count(side.segments, class_id, &Segment::class_id) > 0;
    };
    if (has_it(a_) != has_it(b_)) {
      note(1, true,
           fmt::format("B {} {} pixels of {}", has_it(a_) ? "misses" : "adds", pixels,
                       segment_label(class_id)));
    }
  }

  void judge_outputs() {
    const std::vector<int> pairs = pair_outputs(a_.outputs, b_.outputs);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto& [name, tensor] = a_.outputs[i];
      const auto pair = pairs[i] < 0 ? std::nullopt : align(tensor, b_.outputs[pairs[i]].tensor);
      if (!pair) {
        note(1, true, fmt::format("B has no output like '{}' {}", name, describe(tensor.shape())));
        continue;
      }
      Tally tally;
      tally.add(*pair);
      const Difference difference = tally.difference();
      result_.output_error = std::max(result_.output_error.value_or(0), difference.relative);
      const std::string breach = difference.breach(limits_.tensors);
      note(difference.nan + difference.infinite > 0 ? 1 : difference.relative, !breach.empty(),
           fmt::format("in '{}', {}", name, breach));
    }
  }

  const Result& a_;
  const Result& b_;
  /// Scores up to this are too near the threshold to count.
  double doubtful_;
  const AnswerLimits& limits_;
  Agreement result_;
  std::vector<std::string> faults_;
};

}  // namespace

Agreement agreement(const Result& a, const Result& b, double threshold,
                    const AnswerLimits& limits) {
  return Judge(a, b, threshold, limits).judge();
}

}  // namespace foveal::compare
