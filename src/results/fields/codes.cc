// The field of the barcodes that were read.

#include "results/fields/codes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "ops/regions/polygon.h"
#include "results/agreement.h"
#include "results/drawing.h"
#include "results/records.h"

namespace foveal {
namespace {

bool holds_centre(const Code& code, const Code& other) {
  // A barcode may have been found on one row alone.
  constexpr double kSlack = 4;
  const auto from_centre = [centre = centre_of(code)](Point point) {
    return ops::Vertex{point.x - centre.x, point.y - centre.y};
  };
  const ops::Vertex width = from_centre(code.corners[1]) - from_centre(code.corners[0]);
  const ops::Vertex place = from_centre(centre_of(other));
  const double length = std::max(std::hypot(width.x, width.y), 1.0);
  return std::abs(dot(width, place)) / length <= length / 2 + kSlack &&
         std::abs(cross(width, place)) / length <=
             std::abs(cross(width, from_centre(code.corners[2]))) / length + kSlack;
}

bool is_same_code(const Code& a, const Code& b) {
  return a.format == b.format && a.text == b.text && (holds_centre(a, b) || holds_centre(b, a));
}

bool has_code(std::span<const Code> codes, const Code& code) {
  return std::ranges::any_of(codes, [&](const Code& other) { return is_same_code(code, other); });
}

}  // namespace

Point centre_of(const Code& code) {
  return {(code.corners[0].x + code.corners[2].x) / 2, (code.corners[0].y + code.corners[2].y) / 2};
}

void add_new_codes(std::span<const Code> more, std::vector<Code>& codes) {
  const std::size_t known = codes.size();
  for (const Code& code : more) {
    if (!has_code(std::span(codes).first(known), code)) {
      codes.push_back(code);
    }
  }
}

namespace fields::codes {
namespace {

using Corners = decltype(Code::corners);

class Codes final : public AddedField {
 public:
  [[nodiscard]] std::string_view name() const override { return "codes"; }

  void add_columns(const Result& result, std::span<const TensorInfo> /*arrays*/,
                   std::vector<Column>& columns) const override {
    for (const auto& [key, member] : {std::pair("format", &Code::format), {"text", &Code::text}}) {
      Column& column = columns.emplace_back(
          Column{.name = fmt::format("code_{}s", key), .list = "codes", .key = key, .shape = {-1}});
      std::ranges::transform(result.codes, std::back_inserter(column.texts), member);
    }
    const Tensor corners(DType::f32, {std::ssize(result.codes), 4, 2});
    std::ranges::transform(result.codes, static_cast<Corners*>(corners.view().data),
                           &Code::corners);
    columns.push_back({.name = "code_corners",
                       .list = "codes",
                       .key = "corners",
                       .decimals = kPixelDecimals,
                       .dtype = DType::f32,
                       .shape = {-1, 4, 2},
                       .numbers = corners});
  }

  void restore(const Column& column, Result& result) const override {
    result.codes.resize(column.rows());
    const bool has_corners = column.name == "code_corners";
    require(has_corners ? column.numbers.dtype() == DType::f32 &&
                              column.numbers.bytes().size() == column.rows() * sizeof(Corners)
                        : column.texts.size() == column.rows(),
            "'{}' has the wrong type or shape", column.name);
    for (std::size_t row = 0; row < result.codes.size(); ++row) {
      Code& code = result.codes[row];
      if (has_corners) {
        code.corners = static_cast<const Corners*>(column.numbers.view().data)[row];
      } else {
        (column.name == "code_texts" ? code.text : code.format) = column.texts[row];
      }
    }
  }

  void add_notes(const Result& result, std::vector<Note>& notes) const override {
    for (const Code& code : result.codes) {
      notes.push_back({"(code)", fmt::format("{} {}", code.format, code.text)});
    }
  }

  void draw(const Result& result, Drawing& drawing) const override {
    constexpr int kColor = 3;
    for (const Code& code : result.codes) {
      for (std::size_t i = 0; i < code.corners.size(); ++i) {
        drawing.canvas.line(code.corners[i], code.corners[(i + 1) % code.corners.size()],
                            drawing.style.line, color_of(kColor));
      }
      drawing.legend.push_back({kColor, fmt::format("{} {}", code.format, code.text), ""});
    }
  }

  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    for (const auto& [side, other] : {std::pair(&a, &b), {&b, &a}}) {
      for (const Code& code : side->codes) {
        if (has_code(other->codes, code)) {
          check.note_scores(code.text, 1, 1);
        } else {
          check.note_unmatched(fmt::format("the code '{}'", code.text), 1, side == &a);
        }
      }
    }
  }
};

}  // namespace

const Field& field() {
  static const Codes instance;
  return instance;
}

}  // namespace fields::codes
}  // namespace foveal
