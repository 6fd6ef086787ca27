#include "bringup/compare/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

namespace foveal::compare {
namespace {

constexpr std::size_t kInt8Levels = 256;
constexpr float kLargestHalf = 65504;

/// One side as the suspect, with the other as its witness.
struct Suspect {
  char name;
  char other_name;
  std::span<const float> values;
  std::span<const float> other;
};

std::array<Suspect, 2> suspects(const Aligned& pair) {
  return {{{'B', 'A', pair.b, pair.a}, {'A', 'B', pair.a, pair.b}}};
}

/// The values that occur, in order, or nothing if there are more than `most` or one is not finite.
std::vector<float> levels_of(std::span<const float> values, std::size_t most) {
  std::vector<float> levels;
  for (const float value : values) {
    const auto at = std::ranges::lower_bound(levels, value);
    if (at == levels.end() || *at != value) {
      if (levels.size() == most || !std::isfinite(value)) {
        return {};
      }
      levels.insert(at, value);
    }
  }
  return levels;
}

std::optional<Cause> find_overflow(const Suspect& side) {
  float largest = 0;
  for (std::size_t i = 0; i < side.values.size(); ++i) {
    const float witness = std::abs(side.other[i]);
    const float value = std::abs(side.values[i]);
    // Some hardware clamps instead.
    if (std::isfinite(witness) && witness > kLargestHalf &&
        (!std::isfinite(value) || value == kLargestHalf)) {
      largest = std::max(largest, witness);
    }
  }
  if (largest == 0) {
    return std::nullopt;
  }
  return Cause{CauseKind::f16_overflow, 0,
               fmt::format("{} overflows f16, which ends at 65504, where {} reaches {:.3g}",
                           side.name, side.other_name, largest),
               "keep this layer in f32, or scale its input down"};
}

std::optional<Cause> find_saturation(const Suspect& side) {
  constexpr std::size_t kFewestLevels = 8;
  const std::vector<float> levels = levels_of(side.values, kInt8Levels);
  if (levels.size() < kFewestLevels) {
    return std::nullopt;
  }
  const float low = levels.front();
  const float high = levels.back();
  float step = INFINITY;
  for (std::size_t i = 1; i < levels.size(); ++i) {
    step = std::min(step, levels[i] - levels[i - 1]);
  }
  double all = 0;
  double cut_off = 0;
  std::size_t clipped = 0;
  float reach = 0;
  for (std::size_t i = 0; i < side.values.size(); ++i) {
    const float witness = side.other[i];
    const float value = side.values[i];
    const double squared = std::pow(witness - value, 2);
    all += squared;
    // A floor of 0 is a ReLU's, and not the type's.
    if ((value == high && witness > high + step) ||
        (value == low && low != 0 && witness < low - step)) {
      cut_off += squared;
      ++clipped;
      reach = std::abs(witness) > std::abs(reach) ? witness : reach;
    }
  }
  const bool is_on_grid = (high - low) / step < kInt8Levels;
  if (!is_on_grid || clipped < 2 || !(cut_off > all / 2)) {
    return std::nullopt;
  }
  return Cause{
      CauseKind::saturation, 0,
      fmt::format("{}'s int8 range of {:.3g} to {:.3g} is saturated: it cuts off {:.2g} % "
                  "of the values, where {} reaches {:.3g}",
                  side.name, low, high, 100.0 * clipped / side.values.size(), side.other_name,
                  reach),
      "calibrate on images like these, with this preprocessing, or keep the layer in float"};
}

/// The straight line that best gives y from x.
class Line {
 public:
  void add(double x, double y) {
    if (std::isfinite(x + y)) {
      count_ += 1;
      const double dx = x - x_;
      const double dy = y - y_;
      x_ += dx / count_;
      y_ += dy / count_;
      xx_ += dx * (x - x_);
      xy_ += dx * (y - y_);
      yy_ += dy * (y - y_);
    }
  }

  [[nodiscard]] double slope() const { return xx_ > 0 ? xy_ / xx_ : 0; }
  [[nodiscard]] double offset() const { return y_ - slope() * x_; }
  /// 1 less the correlation.
  [[nodiscard]] double misfit() const { return xx_ * yy_ > 0 ? 1 - xy_ / std::sqrt(xx_ * yy_) : 1; }

 private:
  double count_ = 0;
  double x_ = 0;
  double y_ = 0;
  double xx_ = 0;
  double xy_ = 0;
  double yy_ = 0;
};

/// A guess at how one side's elements have been moved about.
struct Arrangement {
  /// 0 for not at all. With 1 the first axis has become the last, and with 2 the last the first.
  int turn = 0;
  bool swaps = false;
  /// The moved side is A.
  bool moves_a = false;

  /// For each channel, since each may have its own mean and std.
  std::vector<Line> lines;
  double misfit = 1;
};

/// Fits the first image of a batch, on a sample of its elements.
class Arranger {
 public:
  explicit Arranger(const Aligned& pair) : pair_(pair) {
    Shape axes = pair.shape;
    std::erase(axes, 1);
    if (axes.size() == 3 || axes.size() == 4) {
      std::ranges::copy(std::span(axes).last(3), axes_.begin());
    } else {
      axes_ = {1, 1, pair.a.size()};
    }
    if (axes_[0] > 1 && (axes_[0] == 3 || axes_[2] == 3)) {
      channel_axis_ = axes_[0] == 3 ? 0 : 2;
    }
  }

  /// The plainest that fits, since each further move must fit far better.
  [[nodiscard]] Arrangement best() const {
    constexpr double kLoosestFit = 0.05;
    constexpr double kRoundingNoise = 1e-6;
    Arrangement best = fitted({});
    if (axes_[0] == 1) {
      return best;
    }
    for (const auto& [turn, moves_a] :
         {std::pair(0, false), {1, false}, {2, false}, {1, true}, {2, true}}) {
      for (const bool swaps : {false, true}) {
        const Arrangement next = fitted({turn, swaps, moves_a});
        if (best.misfit > kRoundingNoise && next.misfit < std::min(kLoosestFit, best.misfit / 4)) {
          best = next;
        }
      }
    }
    return best;
  }

 private:
  [[nodiscard]] std::size_t index_of(std::array<std::size_t, 3> at, int turn) const {
    std::size_t index = 0;
    for (int i = turn; i < turn + 3; ++i) {
      index = index * axes_[i % 3] + at[i % 3];
    }
    return index;
  }

  [[nodiscard]] Arrangement fitted(Arrangement guess) const {
    constexpr std::size_t kSamples = 1 << 13;
    // A prime, so that the samples fall in no pattern of rows or channels.
    constexpr std::size_t kStride = 2654435761;
    if (guess.swaps && channel_axis_ < 0) {
      return guess;
    }
    const std::size_t count = axes_[0] * axes_[1] * axes_[2];
    guess.lines.resize(channel_axis_ < 0 ? 1 : 3);
    for (std::size_t sample = 0; sample < std::min(count, kSamples); ++sample) {
      const std::size_t still = sample * kStride % count;
      std::array at{still / axes_[2] / axes_[1], still / axes_[2] % axes_[1], still % axes_[2]};
      Line& line = guess.lines[channel_axis_ < 0 ? 0 : at[channel_axis_]];
      if (guess.swaps) {
        at[channel_axis_] = 2 - at[channel_axis_];
      }
      const std::size_t moved = index_of(at, guess.turn);
      line.add(pair_.a[guess.moves_a ? moved : still], pair_.b[guess.moves_a ? still : moved]);
    }
    guess.misfit = std::ranges::max(guess.lines, {}, &Line::misfit).misfit();
    return guess;
  }

  const Aligned& pair_;
  std::array<std::size_t, 3> axes_{};
  int channel_axis_ = -1;
};

std::optional<Cause> find_scale(const Arrangement& fit, bool may_be_pixels) {
  constexpr double kStraightEnough = 0.02;
  constexpr double kStraight = 1e-3;
  // The middle channel keeps its std when the others swap.
  const Line& line = fit.lines[fit.lines.size() / 2];
  const double slope = line.slope();
  if (fit.misfit < kStraightEnough && std::abs(std::max(slope, 1 / slope) / 255 - 1) < 0.03) {
    return Cause{
        CauseKind::scale_255, 0,
        fmt::format("B's values are 255 times {} than A's", slope > 1 ? "larger" : "smaller"),
        "one side divides the pixels by 255 and the other does not; check "
        "preprocess.divisor, and whether the model divides too"};
  }
  const auto is_off = [](const Line& one) {
    return std::abs(one.slope() - 1) > 0.02 || std::abs(one.offset()) > 0.05;
  };
  const auto off = std::ranges::find_if(fit.lines, is_off);
  if (!may_be_pixels || fit.misfit > kStraight || off == fit.lines.end() ||
      (fit.swaps && !is_off(line))) {
    return std::nullopt;
  }
  return Cause{
      CauseKind::normalization, 0,
      fmt::format(
          "the same values are normalised otherwise: B = {:.4g} A {:+.4g}{}", off->slope(),
          std::round(off->offset() * 1e4) / 1e4,
          fit.lines.size() > 1 ? fmt::format(" in channel {}", off - fit.lines.begin()) : ""),
      "check preprocess.divisor, mean and std; `foveal match` finds them"};
}

}  // namespace

std::vector<Cause> diagnose(const Aligned& pair, bool may_be_pixels) {
  for (const auto find : {find_overflow, find_saturation}) {
    for (const Suspect& side : suspects(pair)) {
      if (std::optional cause = find(side)) {
        return {std::move(*cause)};
      }
    }
  }
  // Any few points lie near a line in some order.
  constexpr std::size_t kFewestToFit = 24;
  if (pair.a.size() < kFewestToFit) {
    return {};
  }
  const Arrangement fit = Arranger(pair).best();
  std::vector<Cause> causes;
  if (fit.turn != 0) {
    causes.push_back({CauseKind::layout, 0,
                      "they hold the same values, but NCHW is read as NHWC or the other way",
                      "check preprocess.layout, and look for a reshape where a transpose belongs"});
  }
  if (fit.swaps) {
    causes.push_back({CauseKind::swapped_channels, 0,
                      "the first and third channels are swapped: one side is RGB, the other BGR",
                      "check preprocess.channels, and whether the model swaps them too"});
  }
  if (std::optional cause = find_scale(fit, may_be_pixels)) {
    causes.push_back(std::move(*cause));
  }
  return causes;
}

Aligned columns_of(const Aligned& pair, std::size_t axis, std::int64_t first, std::int64_t end) {
  Aligned part{pair.shape};
  part.shape[axis] = end - first;
  const std::int64_t inner = std::accumulate(pair.shape.begin() + axis + 1, pair.shape.end(),
                                             std::int64_t{1}, std::multiplies());
  for (std::int64_t row = 0; row < std::ssize(pair.a); row += pair.shape[axis] * inner) {
    part.a.insert(part.a.end(), pair.a.begin() + row + first * inner,
                  pair.a.begin() + row + end * inner);
    part.b.insert(part.b.end(), pair.b.begin() + row + first * inner,
                  pair.b.begin() + row + end * inner);
  }
  return part;
}

std::optional<ScoreColumns> find_score_columns(const Aligned& pair) {
  const Shape& shape = pair.shape;
  if (shape.size() != 3 || pair.a.empty()) {
    return std::nullopt;
  }
  const std::size_t axis = shape[1] < shape[2] ? 1 : 2;
  if (shape[axis] <= 4) {
    return std::nullopt;
  }
  const auto is_score = [](float value) { return value >= 0 && value <= 1.01F; };
  const Aligned boxes = columns_of(pair, axis, 0, 4);
  // The sixth of six columns may be a class's number.
  for (const std::int64_t end : {shape[axis], shape[axis] == 6 ? 5 : shape[axis]}) {
    const Aligned scores = columns_of(pair, axis, 4, end);
    for (const auto side : {&Aligned::a, &Aligned::b}) {
      if (std::ranges::all_of(scores.*side, is_score) && std::ranges::max(boxes.*side) > 2) {
        return ScoreColumns{axis, end};
      }
    }
  }
  return std::nullopt;
}

std::optional<Cause> diagnose_scores(const Aligned& whole, const Aligned& scores) {
  constexpr std::size_t kTooFewLevels = 20;
  for (const auto& [name, side, other] :
       {std::tuple('B', &Aligned::b, &Aligned::a), std::tuple('A', &Aligned::a, &Aligned::b)}) {
    const std::size_t count = levels_of(scores.*side, kTooFewLevels).size();
    const std::size_t of_other = levels_of(scores.*other, kTooFewLevels).size();
    if (count > 0 && (of_other == 0 || of_other > count) &&
        !levels_of(whole.*side, kInt8Levels).empty()) {
      return Cause{CauseKind::coarse_scores, 0,
                   fmt::format("{}'s scores take only {} value{}, since they share one quantised "
                               "output with boxes that are far larger",
                               name, count, count == 1 ? "" : "s"),
                   "keep the head in float, as `foveal quantize` does, or export the boxes as "
                   "fractions"};
    }
  }
  return std::nullopt;
}

}  // namespace foveal::compare
