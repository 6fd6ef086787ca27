#include "io/json.h"

#include <algorithm>

#include "bringup/profile/profile.h"
#include "sensors/json.h"

namespace foveal::profile {
namespace {

Json describe(const Distribution& ms) {
  return {{"mean", rounded(ms.mean, 4)},
          {"p50", rounded(ms.p50, 4)},
          {"p90", rounded(ms.p90, 4)},
          {"p99", rounded(ms.p99, 4)},
          {"max", rounded(ms.max, 4)}};
}

Json describe(const std::vector<OperatorTime>& times) {
  return as_array(times, [](const OperatorTime& time) {
    return Json{{"name", or_null(time.name)},         {"type", time.type},
                {"provider", or_null(time.provider)}, {"count", rounded(time.count, 2)},
                {"ms", rounded(time.ms, 4)},          {"share", rounded(time.share, 4)}};
  });
}

}  // namespace

std::string to_json(const Report& report) {
  Json stages;
  for (const Stage& stage : report.stages) {
    (stages[stage.name] = describe(stage.ms))["share"] = rounded(stage.share, 4);
  }
  const auto part = [](const Part& one) {
    return Json{{"model", one.model},
                {"backend", one.backend},
                {"device", one.device},
                {"ms", rounded(one.ms, 4)}};
  };
  const auto later = [](const LaterTime& one) {
    return Json{{"name", one.name},
                {"backend", one.backend},
                {"device", one.device},
                {"crops", rounded(one.crops, 2)},
                {"ms", rounded(one.ms, 4)}};
  };
  return json_text({{"backend", report.backend},
                    {"device", report.device},
                    {"preprocess_device", report.preprocess_device},
                    {"threads", report.threads},
                    {"streams", report.streams},
                    {"batch", report.batch},
                    {"load_ms", rounded(report.load_ms, 3)},
                    {"first_run_ms", rounded(report.first_run_ms, 3)},
                    {"frames", report.samples.size()},
                    {"wall_ms", rounded(report.samples.wall_ms(), 3)},
                    {"frames_per_second", rounded(report.frames_a_second(), 3)},
                    {"stages", stages},
                    {"parts", as_array(report.parts, part)},
                    {"later", as_array(report.later, later)},
                    {"wait", describe(report.wait)},
                    {"latency", describe(report.latency)},
                    {"accounted", rounded(report.accounted, 4)},
                    {"model_idle", rounded(report.model_idle, 4)},
                    {"peak_bytes", report.peak_bytes},
                    {"readings", json_of(report.readings)},
                    {"types", describe(report.types)},
                    {"operators", describe(report.operators)},
                    {"rate", report.options.rate > 0 ? Json(report.options.rate) : Json()},
                    {"budget", or_null(report.options.budget)},
                    {"late", report.late()},
                    {"bottleneck", report.bottleneck},
                    {"advice", report.advice},
                    {"stopped", report.was_stopped},
                    {"pass", report.passes()}});
}

std::string to_trace(const Samples& samples, std::span<const Input> inputs,
                     const std::vector<std::vector<Span>>& spans) {
  std::string text;
  const auto add = [&](Json event) {
    event["pid"] = 1;
    text += (text.empty() ? "{\"traceEvents\":[\n" : ",\n") + json_text(event);
  };
  Clock::time_point start = std::ranges::min(samples, {}, &Sample::due).due;
  for (const std::vector<Span>& stream : spans) {
    start = stream.empty() ? start : std::min(start, stream.front().begin);
  }
  // Whole microseconds, so that no rounding lets a span overlap the next.
  const auto at = [start](Clock::time_point time) {
    return std::chrono::floor<std::chrono::microseconds>(time - start).count();
  };
  add({{"ph", "M"}, {"name", "process_name"}, {"args", {{"name", "foveal"}}}});
  for (std::size_t i = 0; i < spans.size(); ++i) {
    add({{"ph", "M"},
         {"name", "thread_name"},
         {"tid", i + 2},
         {"args", {{"name", "stream " + std::to_string(i + 1)}}}});
    for (const Span& span : spans[i]) {
      add({{"ph", "X"},
           {"name", span.stage},
           {"tid", i + 2},
           {"ts", at(span.begin)},
           {"dur", at(span.end) - at(span.begin)}});
    }
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Json frame{{"name", "frame"}, {"cat", "frame"}, {"id", i + 1}, {"tid", 1}};
    Json begin = frame;
    begin.update({{"ph", "b"},
                  {"ts", at(samples[i].due)},
                  {"args", {{"source", inputs[samples[i].input].name}}}});
    Json end = frame;
    end.update({{"ph", "e"}, {"ts", at(samples[i].end)}});
    add(begin);
    add(end);
  }
  return text + "\n]}\n";
}

}  // namespace foveal::profile
