#include <cmath>
#include <ranges>

#include "cli/commands.h"
#include "cli/page.h"
#include "cli/readings.h"
#include "cli/timing.h"
#include "cli/video_flags.h"
#include "core/stop.h"

namespace foveal::cli {
namespace {

void show_stages(const profile::Report& report, Page& page) {
  const auto figures = [](const profile::Distribution& ms) {
    return fmt::format("{:>9.2f}{:>9.2f}{:>9.2f}{:>9.2f}", ms.p50, ms.p90, ms.p99, ms.max);
  };
  page.line(fmt::format("{:<11}{:>9}{:>9}{:>9}{:>9}", "ms", "p50", "p90", "p99", "max"),
            Style::dim);
  if (report.options.rate > 0) {
    page.line(fmt::format("{:<11}{}", "wait", figures(report.wait)));
  }
  for (const profile::Stage& stage : report.stages) {
    page.line(fmt::format("{:<11}{}{:>6.0f} % {}", stage.name, figures(stage.ms), 100 * stage.share,
                          std::string(std::lround(30 * stage.share), '#')));
  }
  page.line(fmt::format("{:<11}{}", "in all", figures(report.latency)), Style::bold);
}

void show_operator_times(const profile::Report& report, Page& page) {
  constexpr std::size_t kMostTypes = 6;
  constexpr std::size_t kMostOperators = 3;
  page.heading("Operators", report.types.empty() ? report.backend + " does not time them" : "");
  for (const auto& type : report.types | std::views::take(kMostTypes)) {
    page.line(fmt::format("{:>8.2f} ms{:>4.0f} %  {:.0f} x {}", type.ms, 100 * type.share,
                          type.count, type.type));
  }
  std::string_view label = "slowest";
  for (const auto& one : report.operators | std::views::take(kMostOperators)) {
    page.row(std::exchange(label, ""),
             fmt::format("{} '{}', {:.2f} ms", one.type, one.name, one.ms));
  }
}

std::string to_text(const profile::Report& report) {
  Page page;
  page.heading(
      fmt::format("{} on {}", report.backend, report.device),
      fmt::format("{}, {}{}", counted(report.threads, "thread"), counted(report.streams, "stream"),
                  report.batch > 1 ? fmt::format(", batches of {}", report.batch) : ""));
  page.row("frames",
           report.preprocess_device != "cpu" ? "preprocessed on " + report.preprocess_device : "");
  page.row("start", fmt::format("{:.1f} ms to load, and {:.1f} ms for the first frame",
                                report.load_ms, report.first_run_ms));
  page.row("memory", size_text(report.peak_bytes) + " at its peak");
  page.heading(fmt::format("{} in {:.1f} s", counted(report.samples.size(), "frame"),
                           report.samples.wall_ms() / 1e3),
               report.options.rate > 0 ? fmt::format("paced at {} a second", report.options.rate)
                                       : fmt::format("{:.1f} a second", report.frames_a_second()));
  show_stages(report, page);
  page.line(
      fmt::format("The stages fill {:.1f} % of the time, and the model sits idle for {:.0f} %.",
                  100 * report.accounted, 100 * report.model_idle),
      Style::dim);
  if (!report.parts.empty()) {
    page.heading("The model's stages", "handing over between them counts as copy");
  }
  for (const profile::Part& part : report.parts) {
    page.line(fmt::format("{:>8.2f} ms  {}, in {} on the {}", part.ms, part.model, part.backend,
                          part.device));
  }
  if (!report.later.empty()) {
    page.heading("Later models", "for each frame; the stages above include them");
  }
  for (const profile::LaterTime& later : report.later) {
    page.line(fmt::format("{:>8.2f} ms  {}, on {:.1f} crops, in {} on the {}", later.ms, later.name,
                          later.crops, later.backend, later.device));
  }
  if (report.was_stopped) {
    page.heading("Stopped", "by " + stop::cause_text(), Style::yellow);
  } else {
    show_operator_times(report, page);
    show_readings("At work", report.readings, page);
  }
  page.heading("Bottleneck", report.bottleneck);
  for (const std::string& advice : report.advice) {
    page.row("try", advice);
  }
  if (!report.keeps_up()) {
    page.heading("Rate", "FAIL, it cannot keep up", Style::red);
  }
  if (const std::optional deadline = report.deadline_ms()) {
    if (report.options.budget) {
      page.heading(
          "Budget",
          fmt::format("{}, p99 is {:.1f} ms of {}", report.keeps_budget() ? "pass" : "FAIL",
                      report.latency.p99, *deadline),
          report.keeps_budget() ? Style::green : Style::red);
    }
    page.row("late", fmt::format("{} of {} took over {:.4g} ms", report.late(),
                                 counted(report.samples.size(), "frame"), *deadline));
  }
  return page.text();
}

}  // namespace

void add_timing_flags(Flags& flags, profile::Options& options) {
  flags.add({"--budget", "MS", &options.budget, "Fail if the latency's p99 is above this"});
  flags.add({"--rate", "HZ", &options.rate, "Pace the frames, and time each from when it was due"});
  flags.add({"--frames", "N", &options.frames, "Time at least this many"});
  flags.add({"--seconds", "S", &options.seconds, "Time for at least this long; default: 5 to 20"});
  flags.add({"--trace", "FILE.json", &options.trace, "Write a trace that Perfetto opens"});
  flags.add_raw(options.raw);
}

Action declare_profile(Flags& flags) {
  const auto recipe = std::make_shared<RecipeFlags>();
  const auto options = std::make_shared<profile::Options>();
  flags.add_recipe(*recipe);
  flags.add_thresholds(*recipe);
  flags.add({"INPUT", "", &options->inputs,
             "Images, folders or videos, which come round in turn; or a live source", kRequired});
  add_timing_flags(flags, *options);
  add_video_flags(flags, options->video);
  return [recipe, options](bool json) {
    stop::take_signals();
    options->video.stop = &stop::is_requested();
    // Only the timed frames report progress, and before them there is nothing to sum up.
    const Progress progress{[](std::size_t done, std::size_t total) {
      stop::begin_work([] { return std::string("lost: the report"); });
      console().progress(done, total);
    }};
    const profile::Report report = profile::profile(recipe->load(), *options, progress);
    console().print(json ? to_json(report) + '\n' : to_text(report));
    if (report.was_stopped) {
      stop::die_of(stop::cause());
    }
    return report.passes() ? 0 : 1;
  };
}

}  // namespace foveal::cli
