// The report as a page.

#include "bringup/markup/page.h"

#include <fmt/ranges.h>

#include <climits>

#include "bringup/markup/score_chart.h"
#include "bringup/teach/teach.h"
#include "core/text.h"

namespace foveal::teach {
namespace {

using namespace markup;

Html summary_section(const Report& report) {
  Html facts = fact("false rejects", fmt::format("{}; 19 times in 20 it is from {}",
                                                 report.expectation(), describe(report.interval)));
  if (!report.bad.empty()) {
    facts += fact("escapes", describe(report.tradeoffs().front().escapes));
    facts += fact("AUROC", fmt::format("{:.3f}", report.scores().auroc().value_or(0)));
  }
  facts += fact("backbone", fmt::format("{} at {}x{}, with features of {}",
                                        report.backbone.filename().string(), report.input.width,
                                        report.input.height, fmt::join(report.layers, " and ")));
  facts += fact("bank", size_text(report.bank_bytes));
  for (const std::string& warning : report.warnings) {
    facts += fact("warning", warning);
  }
  return section("scores", "Scores",
                 "Each good part was scored by a bank that was made without it.",
                 html("{}<dl>{}</dl>", score_chart(report.scores(), report.threshold), facts));
}

Html tradeoff_section(const Report& report) {
  Html rows;
  for (const auto& [threshold, false_rejects, escapes] : report.tradeoffs()) {
    rows += html("<tr><th>{:.3f}</th><td>{}</td><td>{}</td></tr>", threshold, describe(escapes),
                 describe(false_rejects));
  }
  return rows.markup.empty()
             ? rows
             : section("tradeoffs", "Escapes against false rejects",
                       "The first row is the recipe's. For another, set decode.score.",
                       figures({"threshold", "escapes", "false rejects"}, rows));
}

Html gallery(std::string_view id, std::string_view title, std::string_view lead,
             std::span<const ScoredImage> images, bool names_all = false) {
  Html drawn;
  Html named;
  for (const auto& [source, score, is_unlike, is_ok, drawing] : images) {
    if (drawing.width > 0) {
      drawn += html("<figure>{}<figcaption>{:.3f} {}</figcaption></figure>",
                    picture(drawing, INT_MAX, "The part with its heat map"), score, source);
    } else if (names_all || is_unlike) {
      named += html("<li>{:.3f} {}</li>", score, source);
    }
  }
  return images.empty()
             ? drawn
             : section(id, title, lead,
                       html(R"(<div class="gallery">{}</div><ul>{}</ul>)", drawn, named));
}

}  // namespace

std::string to_html(const Report& report) {
  Html body = summary_section(report);
  body += gallery("left-out", "Unlike the others, and left out",
                  "Add any that is a good part with foveal teach --update.", report.left_out, true);
  body += gallery("good", "The good parts that score highest",
                  "If one has a defect, remove it and teach again: that defect would pass.",
                  report.good);
  body += tradeoff_section(report);
  body += gallery("bad", "The bad parts that score lowest", "", report.bad);
  body += section("recipe", "The recipe", "", html("<pre>{}</pre>", report.toml));
  return whole_page(
      {"TAUGHT", report.warnings.empty() ? "pass" : "warn", report.recipe.filename().native(),
       fmt::format("From {} of {}x{}.", counted(report.good.size(), "good part"),
                   report.frame.width, report.frame.height)},
      body);
}

}  // namespace foveal::teach
