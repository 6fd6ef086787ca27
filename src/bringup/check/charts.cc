#include "bringup/check/charts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "bringup/markup/svg.h"
#include "core/text.h"

namespace foveal::check {

using namespace markup;

Html latency_chart(const profile::Report& speed) {
  constexpr int kBins = 90;
  constexpr double kTop = 44;
  constexpr double kBase = 170;
  const double budget = speed.options.budget.value_or(0);
  // A generous budget, or one outlier, would squeeze all frames into one bar.
  const double shown = std::min(std::max(budget, speed.latency.max), 10 * speed.latency.p99);
  const Axis x{0, 1.06 * shown, 16, kChartWidth - 16};
  std::array<int, kBins> counts{};
  for (const profile::Sample& sample : speed.samples) {
    ++counts[static_cast<int>(std::min(sample.latency_ms() / x.high * kBins, kBins - 1.0))];
  }

  Html marks = rule("axis", x.from, kBase, x.to, kBase);
  const double step = tick_step(x.high);
  for (int i = 0; i * step <= x.high; ++i) {
    marks += rule("axis", x(i * step), kBase, x(i * step), kBase + 5);
    marks += words("middle", x(i * step), kBase + 20, fmt::format("{:g} ms", i * step));
  }
  const double bin_ms = x.high / kBins;
  for (int i = 0; i < kBins; ++i) {
    // By the root, so that the few slow frames still show.
    const double height =
        (kBase - kTop) * std::sqrt(counts[i] / static_cast<double>(std::ranges::max(counts)));
    if (counts[i] > 0) {
      marks += block(budget > 0 && i * bin_ms >= budget ? "bad" : "mark", x(i * bin_ms),
                     kBase - height, x(bin_ms) - x.from - 1, height,
                     fmt::format("{} from {:.3g} ms", counted(counts[i], "frame"), i * bin_ms));
    }
  }
  marks += rule("guide", x(speed.latency.p50), 26, x(speed.latency.p50), kBase);
  marks += words("end", x(speed.latency.p50) - 5, 36, fmt::format("p50 {:.1f}", speed.latency.p50));
  marks += rule("guide", x(speed.latency.p99), 26, x(speed.latency.p99), kBase);
  marks +=
      words("start", x(speed.latency.p99) + 5, 36, fmt::format("p99 {:.1f}", speed.latency.p99));
  if (budget > 0) {
    const bool is_right = x(budget) > kChartWidth / 2;
    marks += budget <= x.high ? rule("limit", x(budget), 4, x(budget), kBase) : Html();
    marks += words(is_right ? "end bad" : "start bad", x(budget) + (is_right ? -6 : 6), 15,
                   fmt::format("budget {} ms{}", budget, budget <= x.high ? "" : " \u2192"));
  }
  return chart(kBase + 28, "The distribution of the latency", marks);
}

Html partition_chart(const inspect::Placement& placement) {
  constexpr double kLane = 46;
  // Partitions have an order in which they can run. Without them, the runtime's order must do.
  std::vector<inspect::Partition> parts = placement.partitions;
  for (int i = 0; placement.partitions.empty() && i < std::ssize(placement.nodes); ++i) {
    const PlacedNode& node = placement.nodes[i];
    if (parts.empty() || parts.back().provider != node.provider) {
      parts.push_back({node.provider, node.device});
    }
    parts.back().nodes.push_back(i);
  }

  Html marks;
  const Axis x{0, static_cast<double>(placement.nodes.size()), 0, kChartWidth - 4};
  for (std::size_t lane = 0; lane < placement.shares.size(); ++lane) {
    const inspect::Partition& share = placement.shares[lane];
    marks += words("start", 0, lane * kLane + 13,
                   fmt::format("{} on the {}: {}", share.provider, share.device,
                               counted(share.nodes.size(), "operator")));
    marks += block("track", 0, lane * kLane + 20, x.to, 18, share.provider);
    std::size_t done = 0;
    for (const inspect::Partition& part : parts) {
      const double left = x(done);
      done += part.nodes.size();
      if (part.provider != share.provider || part.device != share.device) {
        continue;
      }
      std::string tip;
      for (const auto& [type, count] : inspect::count_operators(placement, part.nodes)) {
        tip += fmt::format("{}{} {}", tip.empty() ? "" : ", ", type, count);
      }
      const bool fell_back = part.device == "cpu" && placement.accelerated() > 0;
      marks += block(fell_back ? "part weak" : "part mark", left, lane * kLane + 20,
                     std::max(x(done) - left - 1, 3.0), 18, tip);
    }
  }
  return chart(placement.shares.size() * kLane, "Which provider runs which operators", marks);
}

Html error_chart(const compare::Report& answers) {
  constexpr int kLeastPower = -8;
  const Axis x{0, std::max<double>(answers.stages.size() - 1, 1), 56, kChartWidth - 12};
  const Axis y{kLeastPower, 0.5, 190, 10};
  Html marks;
  for (int power = 0; power >= kLeastPower; power -= 2) {
    marks += rule("grid", x.from - 6, y(power), x.to, y(power));
    marks += words(
        "end", x.from - 12, y(power) + 4,
        power == 0 ? "1" : fmt::format("{}1e{}", power == kLeastPower ? "\u2264" : "", power));
  }
  marks += words("start", x.from - 6, y.from + 20, "input");
  marks += words("end", x.to, y.from + 20, "outputs");
  const double limit = y(std::log10(answers.limits.tensors.relative()));
  marks += rule("limit", x.from - 6, limit, x.to, limit);
  marks += words("end bad", x.to, limit + 15, "limit");

  std::string line;
  Html points;
  for (std::size_t i = 0; i < answers.stages.size(); ++i) {
    const compare::Stage& stage = answers.stages[i];
    const compare::Difference& difference = stage.difference;
    const bool is_finite =
        difference.nan + difference.infinite == 0 && std::isfinite(difference.relative);
    const double height = is_finite ? y(std::log10(std::max(difference.relative, 1e-30))) : y.to;
    line += fmt::format("{}{:.1f} {:.1f}", i == 0 ? 'M' : 'L', x(i), height);
    points += html(
        R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}: relative error {:.2g}, cosine {:.6f}</title></circle>)",
        stage.pass ? "mark" : "bad", x(i), height, i == answers.first ? 6 : 2.5, stage.title(),
        difference.relative, difference.cosine);
  }
  marks += html(R"(<path class="trend" d="{}"/>{})", line, points);
  return chart(y.from + 26, "The error of each layer", marks);
}

}  // namespace foveal::check
