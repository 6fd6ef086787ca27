#include "cli/line_scores.h"

#include <cmath>

#include "core/text.h"

namespace foveal::cli {
namespace {

void show_wrong_parts(const eval::LineScores& line, bool are_good, Page& page) {
  constexpr std::size_t kMostShown = 5;
  for (const eval::KindScore& kind : line.kinds) {
    if (!are_good && !kind.is_good && kind.mistakes.of < line.escapes.of) {
      page.row("kind",
               fmt::format("{}: {} of {}", kind.name, kind.mistakes.count, kind.mistakes.of));
    }
  }
  std::size_t wrong = 0;
  for (const eval::JudgedPart& part : line.parts) {
    if (part.is_good == are_good && part.is_ok != are_good && ++wrong <= kMostShown) {
      page.row(part.is_ok ? "OK" : "NG", fmt::format("{:.3f} {}", part.score, part.source));
    }
  }
  if (wrong > kMostShown) {
    page.row("", fmt::format("and {} more, which --json lists", wrong - kMostShown));
  }
}

}  // namespace

void add_ceiling_flags(Flags& flags, std::optional<double>& escapes,
                       std::optional<double>& false_rejects) {
  flags.add({"--max-escapes", "SHARE", &escapes, "Fail if more of the bad parts are judged OK"});
  flags.add({"--max-false-rejects", "SHARE", &false_rejects,
             "Fail if more of the good parts are judged NG"});
}

void show_line(const eval::LineScores& line, Page& page) {
  page.heading("Escapes", describe(line.escapes), Style::bold);
  show_wrong_parts(line, false, page);
  page.heading("False rejects", describe(line.false_rejects), Style::bold);
  show_wrong_parts(line, true, page);
  if (line.auroc) {
    page.heading("AUROC", fmt::format("{:.3f}", *line.auroc), Style::bold);
  }
  if (line.pixel_auroc) {
    page.row("pixels",
             fmt::format("{:.3f}, with {}", *line.pixel_auroc, counted(line.masks, "mask")));
  }
  if (!line.advice) {
    return;
  }
  constexpr double kPrinted = 1e4;
  const Tradeoff advice = line.scores.at(std::ceil(line.advice->threshold * kPrinted) / kPrinted);
  page.heading(fmt::format("For {} false rejects", percent(line.asked)),
               fmt::format("{} = {:g}", line.threshold_of, advice.threshold));
  page.row("escapes", line.escapes.of > 0 ? describe(advice.escapes) : "");
  if (const std::size_t good = line.false_rejects.of; rank_for(line.asked, good) == 0) {
    page.row("too few",
             fmt::format("that rate needs {} good parts; with {}, expect {}",
                         parts_needed_for(line.asked), good, percent(1.0 / (good + 1))),
             Style::yellow);
  }
}

}  // namespace foveal::cli
