#include "bringup/markup/score_chart.h"

#include <array>

#include "bringup/markup/svg.h"
#include "core/text.h"

namespace foveal::markup {
namespace {

constexpr double kLaneHeight = 96;

Html histogram(std::span<const double> scores, const Axis& x, double base, bool are_good) {
  constexpr int kBins = 80;
  const double bin = (x.high - x.low) / kBins;
  std::array<int, kBins> counts{};
  for (const double score : scores) {
    ++counts[static_cast<int>(std::clamp((score - x.low) / bin, 0.0, kBins - 1.0))];
  }
  const std::string_view noun = are_good ? "good part" : "bad part";
  Html marks = rule("axis", x.from, base, x.to, base);
  marks += words("end", x.from - 12, base - 4, counted(scores.size(), noun));
  for (int i = 0; i < kBins; ++i) {
    // By the root, so that a single part still shows.
    const double height =
        (kLaneHeight - 16) * std::sqrt(counts[i] / static_cast<double>(std::ranges::max(counts)));
    const double from = x.low + i * bin;
    if (counts[i] > 0) {
      marks += block(are_good ? "mark" : "bad", x(from), base - height, x(from + bin) - x(from) - 1,
                     height, fmt::format("{} from {:.3g}", counted(counts[i], noun), from));
    }
  }
  return marks;
}

}  // namespace

Html score_chart(const PartScores& scores, std::optional<double> threshold) {
  Axis x{0, 1, 110, kChartWidth - 16};
  for (const std::vector<double>* some : {&scores.good, &scores.bad}) {
    for (const double score : *some) {
      x.low = std::min(x.low, score);
      x.high = std::isfinite(score) ? std::max(x.high, score) : x.high;
    }
  }
  Html marks;
  double base = 10;
  for (const std::vector<double>* some : {&scores.good, &scores.bad}) {
    if (!some->empty()) {
      marks += histogram(*some, x, base += kLaneHeight, some == &scores.good);
    }
  }
  const double step = tick_step(x.high - x.low);
  for (int i = static_cast<int>(std::ceil(x.low / step)); i * step <= x.high; ++i) {
    marks += rule("axis", x(i * step), base, x(i * step), base + 5);
    marks += words("middle", x(i * step), base + 20, fmt::format("{:g}", i * step));
  }
  if (threshold) {
    marks += rule("limit", x(*threshold), 4, x(*threshold), base);
    marks += words("start bad", x(*threshold) + 6, 15, fmt::format("NG above {:.3g}", *threshold));
  }
  return chart(base + 28, "The distribution of the scores", marks);
}

}  // namespace foveal::markup
