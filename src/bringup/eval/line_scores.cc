#include "bringup/eval/line_scores.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cmath>

#include "api/engine_impl.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/text.h"
#include "io/decode_file.h"
#include "results/field.h"
#include "sources/source.h"

namespace foveal::eval {
namespace {

bool is_even(const Image& mask) {
  const std::span values(mask.row(0), std::size_t{1} * mask.width * mask.height);
  return std::ranges::count(values, values.front()) == std::ssize(values);
}

/// How many pixels of the maps have each level: off the defects, and on them.
class PixelLevels {
 public:
  void add(const Image& map, const SortedPart& part) {
    if (!part.is_good && part.mask.empty()) {
      return;
    }
    const Image mask = part.is_good ? Image() : read_defect_mask(part.mask);
    if (!part.is_good && mask.size() != map.size()) {
      fail(ErrorCode::bad_file, "its mask {} is {}x{}, and it is {}x{}", part.mask.string(),
           mask.width, mask.height, map.width, map.height);
    }
    // As where it was drawn in the alpha channel, which is not read.
    if (!part.is_good && is_even(mask)) {
      return;
    }
    masks_ += part.is_good ? 0 : 1;
    for (int y = 0; y < map.height; ++y) {
      for (int x = 0; x < map.width; ++x) {
        ++counts_[!part.is_good && mask.row(y)[x] != 0 ? 1 : 0][map.row(y)[x]];
      }
    }
  }

  void describe(LineScores& line) const {
    line.masks = masks_;
    line.pixel_auroc = auroc_of(counts_[0], counts_[1]);
  }

 private:
  std::array<std::array<double, 256>, 2> counts_{};
  std::size_t masks_ = 0;
};

/// With those, an anomaly's score alone does not decide.
bool has_own_rules(const Entries& entries) {
  const VerdictOptions stated = read_verdict(entries);
  return !stated.usual.empty() || !stated.classes.empty();
}

EngineImpl engine_for(const Recipe& recipe, std::size_t parts) {
  return {recipe, static_cast<int>(std::min<std::size_t>(parts, INT_MAX)), EngineMode::measurement};
}

/// Gives `use` each part's number and answer, in their order.
void run_parts(EngineImpl& engine, std::span<const SortedPart> parts, const Progress& progress,
               const std::function<void(std::size_t, const Answer&)>& use) {
  const auto done = std::make_shared<std::atomic<std::size_t>>(0);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto read = [&path = parts[i].path](const ReadPlan& plan) {
      return read_for_model(path, plan);
    };
    engine.submit(stored_request({parts[i].path}, read), [=](const Answer& answer) {
      use(i, answer);
      ++*done;
    });
    progress(*done, parts.size());
  }
  engine.drain();
  progress(parts.size(), parts.size());
}

void add_up(LineScores& line, const Options& options, bool is_inclusive) {
  for (const JudgedPart& part : line.parts) {
    const auto known = std::ranges::find(line.kinds, part.kind, &KindScore::name);
    KindScore& kind = known != line.kinds.end()
                          ? *known
                          : line.kinds.emplace_back(KindScore{part.kind, part.is_good});
    for (Rate* rate : {&kind.mistakes, part.is_good ? &line.false_rejects : &line.escapes}) {
      rate->count += part.is_ok != part.is_good ? 1 : 0;
      ++rate->of;
    }
    (part.is_good ? line.scores.good : line.scores.bad).push_back(part.score);
  }
  line.auroc = line.scores.auroc();
  line.asked = options.false_reject;
  if (!line.threshold_of.empty()) {
    PartScores ran = line.scores;
    std::erase(ran.good, INFINITY);
    if (!ran.good.empty()) {
      const auto threshold = static_cast<float>(ran.threshold_for(options.false_reject));
      line.advice = line.scores.at(is_inclusive ? std::nextafter(threshold, INFINITY) : threshold);
    }
  }
}

}  // namespace

std::vector<Figure> line_figures(const LineScores& line) {
  return {{"auroc", "AUROC", line.auroc}, {"pixel_auroc", "pixel AUROC", line.pixel_auroc}};
}

void measure_line(const Recipe& recipe, const Recipe& with_all_rows, const SortedParts& sorted,
                  const Options& options, Report& report, const Progress& progress) {
  const std::vector<SortedPart>& parts = sorted.parts;
  LineScores& line = report.line.emplace();
  PixelLevels pixels;
  std::shared_ptr<const Judge> judge;
  Severity severity;
  for (const SortedPart& part : parts) {
    line.parts.push_back({part.path, part.kind, part.is_good, false, INFINITY});
  }
  {
    EngineImpl engine = engine_for(recipe, parts.size());
    const LoadedRecipe& loaded = engine.recipe();
    report.backend = loaded.model->backend();
    report.device = loaded.model->device();
    judge = loaded.judge;
    severity = judge->severity();
    if (has_field(loaded.resolved.decoding.fields, "anomaly")) {
      severity = {has_own_rules(loaded.entries) ? "" : "decode.score", false,
                  [](const Result& result) { return result.anomaly.value_or(Anomaly{1}).score; }};
      line.threshold = loaded.resolved.decoding.reporting.threshold;
    }
    run_parts(engine, parts, progress, [&](std::size_t i, const Answer& answer) {
      const std::optional error = error_of([&] {
        const auto* result = std::get_if<Result>(&answer.outcome);
        if (result == nullptr) {
          throw Error(std::get<Error>(answer.outcome));
        }
        line.parts[i].is_ok = answer.is_ok();
        line.parts[i].score = severity.of(*result);
        if (result->anomaly) {
          pixels.add(result->anomaly->map, parts[i]);
        }
      });
      if (error && std::ranges::count(report.failures, parts[i].path, &Failure::source) == 0) {
        report.failures.push_back({parts[i].path, *error});
      }
    });
  }
  if (severity.needs_all_rows) {
    EngineImpl engine = engine_for(with_all_rows, parts.size());
    run_parts(engine, parts, progress, [&](std::size_t i, const Answer& answer) {
      const auto* result = std::get_if<Result>(&answer.outcome);
      line.parts[i].score = result != nullptr ? severity.of(*result) : INFINITY;
    });
  }
  line.threshold_of = severity.threshold_of;
  pixels.describe(line);
  // A box or a class that has just the score of a rule meets it.
  add_up(line, options, severity.needs_all_rows);
  if (line.threshold && sorted.has_mask_folder && line.masks < line.escapes.of) {
    warn(fmt::format("the pixel AUROC leaves out {} with no mask, or one of a single colour",
                     counted(line.escapes.of - line.masks, "bad part")));
  }
}

}  // namespace foveal::eval
