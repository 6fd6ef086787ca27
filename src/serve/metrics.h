#pragma once

// Figures in Prometheus's text format.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace foveal::serve {

struct Metric {
  std::string_view name;
  /// "counter", "gauge" or "histogram".
  std::string_view type;
  std::string_view help;
};

/// Each distinct list is kept for good, so no value may be of a client's choosing.
using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

/// Any thread may call it. A Metric must outlive it.
class Metrics {
 public:
  /// To a counter or a gauge, which starts at 0.
  void add(const Metric& metric, Labels labels, double amount = 1);
  /// To a histogram.
  void observe(const Metric& metric, Labels labels, double seconds);

  [[nodiscard]] std::string text() const;

 private:
  static constexpr std::array kBounds{0.001, 0.0025, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05,
                                      0.075, 0.1,    0.25,  0.5,  1.0,  2.5,  5.0,  10.0};

  struct Series {
    double sum = 0;
    std::uint64_t count = 0;
    /// How many observations were at most each bound.
    std::array<std::uint64_t, kBounds.size()> within{};
  };
  struct Family {
    const Metric* metric = nullptr;
    /// By the text between the braces.
    std::map<std::string, Series> series;
  };

  Series& series_of(const Metric& metric, Labels labels);

  mutable std::mutex mutex_;
  std::map<std::string_view, Family> families_;
};

}  // namespace foveal::serve
