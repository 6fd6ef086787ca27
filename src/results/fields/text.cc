// The field of all the text that was read in a frame.

#include "results/fields/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "results/agreement.h"
#include "results/drawing.h"
#include "results/fields/corners.h"
#include "results/records.h"

namespace foveal {
namespace {

/// A detection's text, and its place along the rows and down them.
struct PlacedText {
  const std::string* text;
  double along;
  double down;
  double height;
  /// It is all that was found on a part, and so no piece of a row.
  bool is_block;
};

ops::Vertex reading_direction(const Result& result) {
  ops::Vertex longest{};
  for (const Detection& one : result.detections) {
    if (const ops::Polygon corners = corners_of(one); !corners.empty() && !one.text.empty()) {
      longest = std::ranges::max(longest, corners[0] - corners[3], {},
                                 [](ops::Vertex side) { return dot(side, side); });
    }
  }
  const double length = std::hypot(longest.x, longest.y);
  return length > 0 ? 1 / length * longest : ops::Vertex{1, 0};
}

PlacedText place_text(const Detection& one, ops::Vertex direction) {
  const auto [x1, y1, x2, y2] = one.box;
  const ops::Polygon corners = corners_of(one);
  const ops::Vertex centre =
      0.5 * (corners.empty() ? ops::Vertex{x1 + x2, y1 + y2} : corners[0] + corners[2]);
  const ops::Vertex upright = corners.empty() ? ops::Vertex{0, y2 - y1} : corners[0] - corners[1];
  return {&one.text, dot(direction, centre), cross(direction, centre),
          std::hypot(upright.x, upright.y),
          one.text.find('\n') != std::string::npos ||
              std::ranges::any_of(
                  one.then, [](const Later& later) { return !later.result.detections.empty(); })};
}

}  // namespace

void gather_text(Result& result) {
  const ops::Vertex direction = reading_direction(result);
  std::vector<PlacedText> pieces;
  float lowest = 1;
  for (const Detection& one : result.detections) {
    if (!one.text.empty()) {
      pieces.push_back(place_text(one, direction));
    }
    for (const Later& later : one.then) {
      const bool has_read = !later.result.text.value_or("").empty();
      lowest = has_read ? std::min(lowest, later.result.text_score) : lowest;
    }
  }
  std::ranges::stable_sort(pieces, {}, &PlacedText::down);
  std::string text;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto is_below = [top = *first](const PlacedText& next) {
      return next.down - top.down > std::min(top.height, next.height) / 2;
    };
    const auto end = std::find_if(first + 1, pieces.end(), is_below);
    std::ranges::stable_sort(first, end, {}, &PlacedText::along);
    const bool has_blocks = std::ranges::any_of(first, end, &PlacedText::is_block);
    for (char gap = '\n'; first != end; ++first, gap = has_blocks ? '\n' : ' ') {
      text += text.empty() ? *first->text : gap + *first->text;
    }
  }
  result.text_score = text.empty() ? 0 : lowest;
  result.text = std::move(text);
}

namespace fields::text {
namespace {

class Text final : public AddedField {
 public:
  [[nodiscard]] std::string_view name() const override { return "text"; }

  void add_columns(const Result& result, std::span<const TensorInfo> /*arrays*/,
                   std::vector<Column>& columns) const override {
    Column text{.kind = Column::Kind::scalar, .name = "text", .key = "text"};
    Column score{.kind = Column::Kind::scalar,
                 .name = "text_score",
                 .key = "text_score",
                 .decimals = kScoreDecimals,
                 .dtype = DType::f32};
    if (result.text) {
      text.texts = {*result.text};
      score.numbers = Tensor(DType::f32, {});
      *static_cast<float*>(score.numbers.view().data) = result.text_score;
    }
    columns.insert(columns.end(), {text, score});
  }

  void restore(const Column& column, Result& result) const override {
    require(column.dtype ? column.numbers.view().element_count() == 1 : column.texts.size() == 1,
            "{} is not one value", column.name);
    if (column.dtype) {
      result.text_score = column.numbers.to_floats()[0];
    } else {
      result.text = column.texts[0];
    }
  }

  void add_notes(const Result& result, std::vector<Note>& notes) const override {
    std::istringstream rows(result.text.value_or(""));
    for (std::string row; std::getline(rows, row);) {
      notes.push_back({"(text)", row});
    }
  }

  void draw(const Result& result, Drawing& drawing) const override {
    if (const std::string text = result.text.value_or("");
        !text.empty() && result.detections.empty()) {
      drawing.legend.push_back({0, text, fmt::format("{:.2f}", result.text_score)});
    }
  }

  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& /*options*/,
                                                   const Reporting& /*reporting*/) const override {
    return "decode.type text, which reads one whole line";
  }

  /// That of detections is compared with each of them.
  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    const std::string of_a = a.text.value_or("");
    const std::string of_b = b.text.value_or("");
    if ((of_a.empty() && of_b.empty()) || !a.detections.empty() || !b.detections.empty()) {
      return;
    }
    check.weigh(of_a == of_b ? std::abs(a.text_score - b.text_score) : 1);
    if (of_a == of_b) {
      check.note_scores("the text", a.text_score, b.text_score);
    } else if (!check.sets_aside(std::max(a.text_score, b.text_score))) {
      check.note(1, true, fmt::format("the text is '{}' in A and '{}' in B", of_a, of_b));
    }
  }
};

}  // namespace

const Field& field() {
  static const Text instance;
  return instance;
}

}  // namespace fields::text
}  // namespace foveal
