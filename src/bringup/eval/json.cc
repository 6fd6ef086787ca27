#include "io/json.h"

#include "bringup/eval/eval.h"
#include "bringup/rates_json.h"

namespace foveal::eval {
namespace {

Json share(const std::optional<double>& value) { return value ? Json(rounded(*value, 6)) : Json(); }

void add_counts(const Counts& counts, Json& json) {
  json["labelled"] = counts.labelled;
  json["predicted"] = counts.predicted;
  json["correct"] = counts.correct;
}

void add_line(const LineScores& line, Json& json) {
  json["good"] = line.false_rejects.of;
  json["bad"] = line.escapes.of;
  add_rate("escape", line.escapes, json);
  add_rate("false_reject", line.false_rejects, json);
  json["masks"] = line.masks;
  json["kinds"] = as_array(line.kinds, [](const KindScore& kind) {
    return Json{{"name", kind.name},
                {"good", kind.is_good},
                {"images", kind.mistakes.of},
                {"wrong", kind.mistakes.count}};
  });
  json["for_false_reject"] = nullptr;
  if (line.advice) {
    Json& advice = json["for_false_reject"] = {{"rate", line.asked},
                                               {"images_needed", parts_needed_for(line.asked)},
                                               {"threshold_of", line.threshold_of}};
    advice.update(json_of(*line.advice));
  }
  json["parts"] = as_array(line.parts, [](const JudgedPart& part) {
    return Json{{"source", part.source},
                {"good", part.is_good},
                {"verdict", part.is_ok ? "OK" : "NG"},
                {"score", part.score}};
  });
}

}  // namespace

std::string to_json(const Report& report) {
  const auto of_class = [&](const ClassScore& one) {
    Json json{{"class", one.class_id}, {"label", one.label}};
    add_counts(one.counts, json);
    json["precision"] = share(one.counts.precision());
    json["recall"] = share(one.counts.recall());
    if (report.thresholds) {
      json["ap"] = share(one.ap);
      json["ap50"] = share(one.ap50);
    }
    if (report.basis == Basis::pixels) {
      json["iou"] = share(one.counts.iou());
    }
    return json;
  };
  Json json{
      {"model", report.model.string()},    {"backend", report.backend},
      {"device", report.device},           {"data", report.data.string()},
      {"format", report.format},           {"measured_on", name(report.basis)},
      {"matched_by", report.matched_by},   {"classes_file", or_null(report.classes_file.string())},
      {"images", report.images},           {"unlabelled", report.unlabelled},
      {"headline", report.headline().name}};
  for (const Figure& figure : report.figures) {
    json[figure.name] = share(figure.value);
  }
  if (report.thresholds) {
    json["map_score"] = report.thresholds->map;
    json["score"] = share(report.thresholds->counts);
  }
  if (report.line) {
    add_line(*report.line, json);
  }
  add_counts(report.total, json);
  json["classes"] = as_array(report.classes, of_class);
  json["mistakes"] = as_array(report.mistakes, [](const Mistake& one) {
    return Json{{"source", one.source}, {"missed", one.missed}, {"spurious", one.spurious}};
  });
  json["failures"] = as_array(report.failures, [](const Failure& one) {
    return Json{{"source", one.source}, {"error", json_of(one.error)}};
  });
  json["floors"] = as_array(report.verdicts, [](const Verdict& one) {
    return Json{{"figure", one.figure.name},
                {one.is_ceiling ? "max" : "min", one.limit},
                {"pass", one.passes()}};
  });
  json["pass"] = report.passes();
  return json_text(json);
}

}  // namespace foveal::eval
