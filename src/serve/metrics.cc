#include "serve/metrics.h"

#include <fmt/format.h>

namespace foveal::serve {

Metrics::Series& Metrics::series_of(const Metric& metric, Labels labels) {
  std::string text;
  for (const auto& [label, value] : labels) {
    text += fmt::format("{}{}=\"", text.empty() ? "" : ",", label);
    for (const char c : value) {
      text += c == '\\' || c == '"' || c == '\n' ? "\\" : "";
      text += c == '\n' ? 'n' : c;
    }
    text += '"';
  }
  Family& family = families_[metric.name];
  family.metric = &metric;
  return family.series[text];
}

void Metrics::add(const Metric& metric, Labels labels, double amount) {
  const std::scoped_lock lock(mutex_);
  series_of(metric, labels).sum += amount;
}

void Metrics::observe(const Metric& metric, Labels labels, double seconds) {
  const std::scoped_lock lock(mutex_);
  Series& series = series_of(metric, labels);
  series.sum += seconds;
  ++series.count;
  for (std::size_t i = 0; i < kBounds.size(); ++i) {
    series.within[i] += seconds <= kBounds[i] ? 1 : 0;
  }
}

std::string Metrics::text() const {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (const auto& [name, family] : families_) {
    const Metric& metric = *family.metric;
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, metric.help, metric.type);
    for (const auto& [labels, series] : family.series) {
      const std::string braced = labels.empty() ? "" : '{' + labels + '}';
      if (metric.type != "histogram") {
        text += fmt::format("{}{} {}\n", name, braced, series.sum);
        continue;
      }
      const std::string bucket =
          fmt::format("{}_bucket{{{}{}le=", name, labels, labels.empty() ? "" : ",");
      for (std::size_t i = 0; i < kBounds.size(); ++i) {
        text += fmt::format("{}\"{}\"}} {}\n", bucket, kBounds[i], series.within[i]);
      }
      text += fmt::format("{0}\"+Inf\"}} {1}\n{2}_sum{3} {4}\n{2}_count{3} {1}\n", bucket,
                          series.count, name, braced, series.sum);
    }
  }
  return text;
}

}  // namespace foveal::serve
