#include "io/json.h"

#include "bringup/rates_json.h"
#include "bringup/teach/teach.h"

namespace foveal::teach {

std::string to_json(const Report& report) {
  const auto scored = [](const ScoredImage& one) {
    return Json{{"source", one.source}, {"score", rounded(one.score, kShareDecimals)}};
  };
  const auto sides = [](Size size) { return Json{size.width, size.height}; };
  Json json{{"recipe", report.recipe.string()},
            {"model", report.model.string()},
            {"bank", report.bank.string()},
            {"report", report.page.string()},
            {"backbone", report.backbone.string()},
            {"layers", report.layers},
            {"frame", sides(report.frame)},
            {"input", sides(report.input)},
            {"bank_bytes", report.bank_bytes},
            {"images", report.good.size()},
            {"copies", report.copies},
            {"threshold", report.threshold},
            {"false_reject", report.asked},
            {"expected_false_reject", rounded(report.expected, kShareDecimals)},
            {"false_reject_interval", json_of(report.interval)},
            {"images_needed", parts_needed_for(report.asked)},
            {"good", as_array(report.good, scored)},
            {"unlike", as_array(report.unlike(), scored)},
            {"left_out", as_array(report.left_out, scored)},
            {"bad", as_array(report.bad, scored)},
            {"auroc", or_null(report.scores().auroc())},
            {"tradeoffs", as_array(report.tradeoffs(), [](auto& one) { return json_of(one); })},
            {"warnings", report.warnings}};
  return json_text(json);
}

std::string to_json(const UpdateReport& report) {
  const auto part = [](const UpdateReport::Part& one) {
    return Json{{"source", one.source},
                {"before", rounded(one.before, kShareDecimals)},
                {"after", rounded(one.after, kShareDecimals)}};
  };
  return json_text({{"bank", report.bank.string()},
                    {"threshold", rounded(report.threshold, kShareDecimals)},
                    {"added_patches", report.added_patches},
                    {"parts", as_array(report.parts, part)},
                    {"pass", report.passes()}});
}

}  // namespace foveal::teach
