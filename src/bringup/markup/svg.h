#pragma once

// The parts of a chart, which take their colours from the page's style.

#include <algorithm>
#include <cmath>

#include "bringup/markup/html.h"

namespace foveal::markup {

inline constexpr double kChartWidth = 920;

/// Maps values to a chart's coordinates, and keeps them within it.
struct Axis {
  double low, high;
  double from, to;

  double operator()(double value) const {
    return std::lerp(from, to, std::clamp((value - low) / (high - low), 0.0, 1.0));
  }
};

inline Html chart(double height, std::string_view description, const Html& marks) {
  return html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", kChartWidth,
              height, description, marks);
}

inline Html rule(std::string_view style, double x1, double y1, double x2, double y2) {
  return html(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2, y2);
}

/// `style` has the alignment: "start", "middle" or "end".
inline Html words(std::string_view style, double x, double y, std::string_view text) {
  return html(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", style, x, y, text);
}

inline Html block(std::string_view style, double x, double y, double width, double height,
                  std::string_view tip) {
  return html(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="1.5">)"
              "<title>{}</title></rect>",
              style, x, y, width, height, tip);
}

/// One, two or five times a power of ten, of which up to eight make `range`.
inline double tick_step(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 8)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 8 >= range) {
      return factor * power;
    }
  }
  return 10 * power;
}

}  // namespace foveal::markup
