// The field of a classifier's best classes.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <string_view>

#include "results/agreement.h"
#include "results/drawing.h"
#include "results/records.h"

namespace foveal::fields::classes {
namespace {

/// How far `side` puts this class behind its own best. One that it does not list scores 0.
double lead_over(const Result& side, int class_id) {
  const auto found = std::ranges::find(side.classes, class_id, &Classification::class_id);
  return side.classes.front().score - (found != side.classes.end() ? found->score : 0);
}

class Classes final : public RecordField<Classification> {
 public:
  Classes() : RecordField("classes", &Result::classes) {
    add_numbers(score_column(), &Classification::score);
  }

  [[nodiscard]] std::string_view name() const override { return "classes"; }

  [[nodiscard]] std::string heading() const override { return "SCORE"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    return fmt::format("{:.3f}", result.classes[row].score);
  }

  void draw(const Result& result, Drawing& drawing) const override {
    for (const Classification& one : result.classes) {
      drawing.legend.push_back({one.class_id, one.label, fmt::format("{:.2f}", one.score)});
    }
  }

  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& /*options*/,
                                                   const Reporting& /*reporting*/) const override {
    return "decode.type classify, whose scores are for a whole image and do not merge";
  }

  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    if (a.classes.empty() || b.classes.empty()) {
      if (a.classes.size() != b.classes.size()) {
        const Classification& best = (b.classes.empty() ? a : b).classes.front();
        check.note_unmatched(best.label, best.score, b.classes.empty());
      }
      return;
    }
    const Classification& of_a = a.classes.front();
    const Classification& of_b = b.classes.front();
    check.figures.same_top_class = of_a.class_id == of_b.class_id;
    if (of_a.class_id == of_b.class_id) {
      check.weigh(std::abs(of_a.score - of_b.score));
      return check.note_scores(of_a.label, of_a.score, of_b.score);
    }
    const double lead = std::max(lead_over(a, of_b.class_id), lead_over(b, of_a.class_id));
    check.weigh(lead_over(a, of_b.class_id) + lead_over(b, of_a.class_id));
    check.note(lead, lead > check.limits.margin || check.limits.margin == 0,
               fmt::format("the top class is {} {:.2f} in A and {} {:.2f} in B", of_a.label,
                           of_a.score, of_b.label, of_b.score));
  }

  [[nodiscard]] std::span<const Measure> measures() const override {
    static constexpr std::array kMeasures{score_measure<&Result::classes>(Measure::Use::rank)};
    return kMeasures;
  }
};

}  // namespace

const Field& field() {
  static const Classes instance;
  return instance;
}

}  // namespace foveal::fields::classes
