// The report as a page: a function for each section.

#include <ranges>

#include "bringup/check/charts.h"
#include "bringup/markup/page.h"
#include "bringup/markup/score_chart.h"
#include "core/tensors.h"
#include "core/text.h"
#include "io/address.h"
#include "ops/plan.h"
#include "pipeline/preprocessing/seen.h"

namespace foveal::check {
namespace {

using namespace markup;

constexpr int kPictureSide = 720;

/// What stands between backquotes is code.
Html prose(std::string_view text) {
  Html marked;
  for (std::size_t open = 0, close = 0;
       (open = text.find('`')) != std::string_view::npos &&
       (close = text.find('`', open + 1)) != std::string_view::npos;
       text.remove_prefix(close + 1)) {
    marked +=
        html("{}<code>{}</code>", text.substr(0, open), text.substr(open + 1, close - open - 1));
  }
  return marked += html("{}", text);
}

/// Only advice has none of the user's text, whose backquotes must stay.
Html bullets(const std::vector<std::string>& lines, bool is_advice = false) {
  Html items;
  for (const std::string& line : lines) {
    items += html("<li>{}</li>", is_advice ? prose(line) : html("{}", line));
  }
  return lines.empty() ? items : html("<ul>{}</ul>", items);
}

Html share_cells(double share) {
  return html(R"(<td>{0:.0f} %</td><td class="bar"><div style="width:{0:.1f}%"></div></td>)",
              100 * share);
}

Html status_mark(std::string_view status) {
  return html(R"(<span class="status {0}">{0}</span>)", status);
}

Html steps_section(const Report& report) {
  Html rows;
  for (const Step& step : report.steps) {
    rows += html("<tr><td>{}</td><th>{}</th><td>{}{}</td></tr>\n", status_mark(name(step.status)),
                 step.name, step.summary, bullets(step.details, step.name == "speed"));
  }
  for (const std::string& warning : report.warnings) {
    rows += html("<tr><td>{}</td><th></th><td>{}</td></tr>\n", status_mark("warn"), warning);
  }
  return html("<section id=\"steps\"><table>{}</table></section>\n", rows);
}

Html speed_sections(const profile::Report& speed) {
  const auto row = [](std::string_view stage, const profile::Distribution& ms, const Html& rest) {
    return html(
        "<tr><th>{}</th><td>{:.2f}</td><td>{:.2f}</td><td>{:.2f}</td><td>{:.2f}</td>{}</tr>", stage,
        ms.p50, ms.p90, ms.p99, ms.max, rest);
  };
  Html stages = speed.options.rate > 0 ? row("wait", speed.wait, {}) : Html();
  for (const profile::Stage& stage : speed.stages) {
    stages += row(stage.name, stage.ms, share_cells(stage.share));
  }
  stages += row("in all", speed.latency, {});
  Html body = figures({"ms", "p50", "p90", "p99", "max", "share", ""}, stages);
  Html types;
  for (const profile::OperatorTime& type : speed.types | std::views::take(6)) {
    types += html("<tr><th>{}</th><td>{:.0f}</td><td>{:.2f}</td>{}</tr>", type.type, type.count,
                  type.ms, share_cells(type.share));
  }
  body += speed.types.empty() ? Html() : figures({"operator", "count", "ms", "share", ""}, types);
  body += html("<h3>The bottleneck is {}</h3>{}", speed.bottleneck, bullets(speed.advice, true));

  Html both = section(
      "latency", "Latency",
      fmt::format("{} at {:.1f} a second{}, with {} and {}.",
                  counted(speed.samples.size(), "frame"),
                  speed.options.rate > 0 ? speed.options.rate : speed.frames_a_second(),
                  speed.options.rate > 0 ? ", each from when it was due" : " in a tight loop",
                  counted(speed.threads, "thread"), counted(speed.streams, "stream")),
      latency_chart(speed));
  return both += section("stages", "Where the time goes",
                         fmt::format("Loading took {:.0f} ms and the first frame {:.1f} ms. The "
                                     "model sits idle {:.0f} % of the time. Memory peaks at {}.",
                                     speed.load_ms, speed.first_run_ms, 100 * speed.model_idle,
                                     size_text(speed.peak_bytes)),
                         body);
}

Html placement_section(const inspect::Placement& placement) {
  std::string lead = "From the model's input on the left to its outputs.";
  if (const std::optional bytes = placement.crossing_bytes(); bytes > 0) {
    lead +=
        fmt::format(" For each frame, {} cross between providers.", size_text(bytes.value_or(0)));
  }
  return section("partitions", "Where the operators run", lead, partition_chart(placement));
}

Html layers_section(const compare::Report& answers) {
  Html rows;
  for (std::size_t i = 0; i < answers.stages.size(); ++i) {
    const compare::Stage& stage = answers.stages[i];
    if (stage.kind != compare::StageKind::layer || i == answers.first) {
      rows += html("<tr><th>{}</th><td>{:.6f}</td><td>{:.3g}</td><td>{:.3g}</td><td>{}</td></tr>",
                   stage.title(), stage.difference.cosine, stage.difference.max_abs,
                   stage.difference.mean_abs,
                   stage.pass ? status_mark("pass") : status_mark(stage.decides ? "fail" : "warn"));
    }
  }
  std::string lead = fmt::format("Relative to {} in {} on the {}, at the limits for {}.",
                                 std::filesystem::path(answers.a.name).filename().string(),
                                 answers.a.backend, answers.a.device, answers.limits.precision);
  lead += answers.first
              ? fmt::format(" The two part at {}.", answers.stages[*answers.first].title())
              : "";
  return section(
      "layers", "Error by layer", lead,
      html("{}{}{}", error_chart(answers),
           figures({"", "cosine", "max error", "mean error", ""}, rows), bullets(answers.notes)));
}

Html seen_section(const Seen& seen) {
  const PreprocessOptions& options = seen.preprocess;
  const Geometry& geometry = seen.geometry;
  const auto each = [](const std::array<float, 3>& values) {
    return fmt::format("{}, {}, {}", values[0], values[1], values[2]);
  };
  Html facts = fact(
      "image", fmt::format("{}, {}x{}", seen.source, geometry.frame.width, geometry.frame.height));
  facts +=
      fact("placed", fmt::format("as {}x{} at ({}, {})", geometry.placed.width,
                                 geometry.placed.height, geometry.placed.x, geometry.placed.y));
  facts += fact("tensor", fmt::format("{} {}, {}", name(seen.dtype), describe(seen.shape),
                                      name(ops::pixel_format(options.channels))));
  facts += fact("divisor", fmt::format("{}", options.divisor));
  facts += fact("mean", each(options.mean));
  facts += fact("std", each(options.std));
  facts += fact("values", fmt::format("from {:.4g} to {:.4g}", seen.low, seen.high));
  Html body = html(R"(<div class="pair"><figure>{}</figure><dl>{}</dl></div>)",
                   picture(seen.pixels, kPictureSide, "The model's input"), facts);
  if (const std::optional part = part_seen(geometry)) {
    ReadOptions reading = seen.reading;
    reading.keep_depth = false;
    body +=
        html(R"(<div class="pair"><figure>{}<figcaption>It saw only {}, and not what is hatched.)"
             "</figcaption></figure></div>",
             picture(draw(read_image(seen.source, reading), {.seen = part}), kPictureSide,
                     "What was not seen"),
             describe_seen(*part, geometry.frame));
  }
  return section("seen", "What the model saw",
                 "The first image's pixels before they are normalised.", body);
}

Html images_section(const compare::Report& answers, const ReadOptions& reading) {
  Html body;
  for (const std::size_t i : answers.worst_images(answers.pass ? 2 : 4)) {
    const compare::ImageReport& image = answers.images[i];
    if (!image.a || !image.b || image.a->size != image.b->size) {
      continue;
    }
    ReadOptions options = reading;
    options.keep_depth = false;
    const Image frame = read_image(image.path, options);
    const auto drawn = [&](const Result& result, std::string_view caption) {
      return html("<figure>{}<figcaption>{}</figcaption></figure>",
                  picture(draw(frame, result), kPictureSide, caption), caption);
    };
    body += html(R"(<h3>{} {}</h3><p class="soft">{}</p><div class="pair">{}{}</div>)",
                 status_mark(image.agreement.pass ? "pass" : "fail"), image.path,
                 image.agreement.difference, drawn(*image.a, "A, the reference"),
                 drawn(*image.b, "B, under test"));
  }
  return body.markup.empty()
             ? body
             : section("images", "The images that disagree most",
                       "The worst first. A is the reference, and B the one under test.", body);
}

Html verdicts_section(const eval::LineScores& line) {
  Html facts = fact("escapes", describe(line.escapes));
  facts += fact("false rejects", describe(line.false_rejects));
  facts += fact("AUROC", line.auroc ? fmt::format("{:.3f}", *line.auroc) : "");
  facts += fact("pixel AUROC", line.pixel_auroc ? fmt::format("{:.3f}", *line.pixel_auroc) : "");
  return section("verdicts", "Escapes and false rejects", "On the labelled parts.",
                 html("<dl>{}</dl>{}", facts, score_chart(line.scores, line.threshold)));
}

Html box_section(const doctor::Report& box) {
  const doctor::Host& host = box.host;
  Html facts = fact("board", host.board);
  facts += fact("SoC", host.soc);
  facts += fact("CPU", fmt::format("{} ({}, {})", host.cpu, host.architecture, host.simd));
  facts += fact("threads", std::to_string(host.thread_budget.value_or(1)));
  facts += fact("governor", host.governors.empty() ? "" : host.governors.front());
  facts += fact("memory", host.memory ? size_text(*host.memory) : "");
  facts += fact("system", fmt::format("{}, Linux {}", host.system, host.kernel));
  Html runtimes;
  for (const doctor::Accelerator& one : box.accelerators) {
    if (one.state != doctor::Accelerator::State::absent) {
      runtimes += fact(one.title, fmt::format("{} {}", name(one.state), one.driver_version));
    }
  }
  for (const doctor::Library& one : box.libraries) {
    if (one.state != doctor::Library::State::absent) {
      runtimes += fact(one.title, fmt::format("{} {}", one.version, name(one.state)));
    }
  }
  return section("box", "The box", "",
                 html(R"(<div class="pair"><dl>{}</dl><dl>{}</dl></div>)", facts, runtimes));
}

}  // namespace

std::string to_html(const Report& report) {
  Html body = steps_section(report);
  body += report.speed ? speed_sections(*report.speed) : Html();
  if (report.model && report.model->placement) {
    body += placement_section(*report.model->placement);
  }
  if (report.answers && !report.answers->stages.empty()) {
    body += layers_section(*report.answers);
  }
  if (report.seen) {
    body += seen_section(*report.seen);
    body += report.answers ? images_section(*report.answers, report.seen->reading) : Html();
  }
  if (report.accuracy && report.accuracy->line) {
    body += verdicts_section(*report.accuracy->line);
  }
  body += box_section(report.box);
  body += section("recipe", "The recipe", "",
                  html("<pre>{}</pre>", masking_each_line(report.recipe.to_toml())));
  return whole_page(
      {report.passes() ? "PASS" : "FAIL", report.passes() ? "pass" : "fail", report.title,
       fmt::format("{} on this box. Checked by Foveal on {}.",
                   report.passes() ? "Fit to ship" : "Not fit to ship", report.time)},
      body);
}

}  // namespace foveal::check
