#include "io/json.h"

#include "bringup/eval/eval.h"

namespace foveal::eval {
namespace {

Json share(const std::optional<double>& value) { return value ? Json(rounded(*value, 6)) : Json(); }

void add_counts(const Counts& counts, Json& json) {
  json["labelled"] = counts.labelled;
  json["predicted"] = counts.predicted;
  json["correct"] = counts.correct;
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
  add_counts(report.total, json);
  json["classes"] = as_array(report.classes, of_class);
  json["mistakes"] = as_array(report.mistakes, [](const Mistake& one) {
    return Json{{"source", one.source}, {"missed", one.missed}, {"spurious", one.spurious}};
  });
  json["failures"] = as_array(report.failures, [](const Failure& one) {
    return Json{{"source", one.source}, {"error", json_of(one.error)}};
  });
  json["floors"] = as_array(report.verdicts, [](const Verdict& one) {
    return Json{{"figure", one.figure.name}, {"min", one.least}, {"pass", one.passes()}};
  });
  json["pass"] = report.passes();
  return json_text(json);
}

}  // namespace foveal::eval
