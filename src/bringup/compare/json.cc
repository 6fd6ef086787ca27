#include "io/json.h"

#include "bringup/compare/compare.h"
#include "results/json.h"

namespace foveal::compare {
namespace {

/// The figures are null where nothing could be compared.
void add_figures(const std::optional<Difference>& difference, const Report& report, Json& json) {
  for (const char* key :
       {"cosine", "max_abs", "mean_abs", "relative", "nan", "infinite", "worst"}) {
    json[key] = nullptr;
  }
  if (!difference) {
    return;
  }
  json["cosine"] = difference->cosine;
  json["max_abs"] = difference->max_abs;
  json["mean_abs"] = difference->mean_abs;
  json["relative"] = difference->relative;
  json["nan"] = difference->nan;
  json["infinite"] = difference->infinite;
  if (!difference->worst_at.empty()) {
    json["worst"] = {
        {"at", difference->worst_at}, {"a", difference->worst_a}, {"b", difference->worst_b}};
    if (!report.images.empty()) {
      json["worst"]["image"] = report.images[difference->worst_image].path;
    }
  }
}

Json describe_side(const SideReport& side) {
  return {{"name", side.name},
          {"backend", or_null(side.backend)},
          {"device", or_null(side.device)},
          {"precision", or_null(side.precision)}};
}

Json describe_limits(const Limits& limits) {
  return {{"precision", limits.precision},
          {"min_cosine", limits.tensors.min_cosine},
          {"max_relative", limits.tensors.relative()},
          {"max_abs", or_null(limits.tensors.max_abs)},
          {"mean_abs", or_null(limits.tensors.mean_abs)},
          {"min_iou", limits.answers.min_iou},
          {"max_score", limits.answers.max_score},
          {"margin", limits.answers.margin},
          {"min_mask_iou", limits.answers.min_mask_iou},
          {"min_agreeing", limits.min_agreeing}};
}

Json describe_image(const ImageReport& image) {
  if (image.error) {
    return {{"source", image.path}, {"error", json_of(*image.error)}};
  }
  const Agreement& found = image.agreement;
  Json json{{"source", image.path},
            {"pass", found.pass},
            {"difference", or_null(found.difference)},
            {"changes_verdict", found.changes_verdict},
            {"disagreement", found.disagreement},
            {"same_top_class", or_null(found.same_top_class)},
            {"matched", found.matched},
            {"missing", found.missing},
            {"extra", found.extra},
            {"set_aside", found.set_aside},
            {"box_iou", or_null(found.box_iou)},
            {"score_error", or_null(found.score_error)},
            {"mask_iou", or_null(found.mask_iou)}};
  for (const auto& [attribute, similarity] : found.similarities) {
    json[attribute + "_similarity"] = similarity;
  }
  if (image.a) {
    json["a"] = exact_json_of(*image.a);
  }
  if (image.b) {
    json["b"] = exact_json_of(*image.b);
  }
  return json;
}

}  // namespace

std::string to_json(const Report& report) {
  const auto stage = [&](const Stage& one) {
    Json json{{"kind", name(one.kind)}, {"name", one.name}, {"type", or_null(one.type)},
              {"shape", one.shape},     {"pass", one.pass}, {"breach", or_null(one.breach)},
              {"decides", one.decides}};
    add_figures(one.difference, report, json);
    return json;
  };
  const auto cause = [&](const Cause& one) {
    return Json{{"cause", name(one.kind)},
                {"stage", report.stages[one.stage].name},
                {"finding", one.finding},
                {"cure", one.cure}};
  };
  Json json{{"pass", report.pass}};
  add_figures(report.overall, report, json);
  json["loss"] = report.loss().answers > 0 ? Json(report.loss().mean()) : Json();
  json["reasons"] = report.reasons;
  json["first"] = report.first ? stage(report.stages[*report.first]) : Json();
  json["causes"] = as_array(report.causes, cause);
  json["notes"] = report.notes;
  json["a"] = describe_side(report.a);
  json["b"] = describe_side(report.b);
  json["limits"] = describe_limits(report.limits);
  json["stages"] = as_array(report.stages, stage);
  json["images"] = as_array(report.images, describe_image);
  return json_text(json);
}

}  // namespace foveal::compare
