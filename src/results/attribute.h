#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/draw/canvas.h"
#include "results/field.h"

namespace foveal {

/// From one system of coordinates to another, for x and y.
using PointMap = std::function<std::array<float, 2>(float, float)>;

/// What one tile saw of an object's attribute.
struct AttributePiece {
  Tensor value;
  /// The tile without its edges that cut through the frame. Points beyond may have been clipped.
  Box inside;
};

/// A field that is an array of floats for each detection, in `Detection::attributes`. The array
/// goes with its box through suppression, tiles and comparisons, so an attribute deals with one at
/// a time.
class Attribute : public Field {
 public:
  /// The value with its points moved, as from a model's input to the frame.
  [[nodiscard]] virtual Tensor mapped(const Tensor& value, const PointMap& map) const = 0;
  /// An object's value, from those of the pieces that several tiles saw. The best piece is first.
  [[nodiscard]] virtual Tensor joined(std::span<const AttributePiece> pieces) const = 0;
  /// From 0 to 1, as an IoU is, and held to the same limit. `box` is A's.
  [[nodiscard]] virtual double similarity(const Tensor& a, const Tensor& b,
                                          const Box& box) const = 0;
  [[nodiscard]] virtual std::string cell(const Tensor& value) const = 0;
  virtual void draw_value(const Tensor& value, Color color, const Drawing& drawing) const = 0;

  void add_columns(const Result& result, std::span<const TensorInfo> arrays,
                   std::vector<Column>& columns) const final;
  void restore(const Column& column, Result& result) const final;
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const final;

  // The field of the boxes does these, and calls the functions above.
  void draw(const Result& /*result*/, Drawing& /*drawing*/) const final {}
  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& /*options*/) const final {
    return "";
  }
  void merge_tiles(const TileGrid& /*grid*/, std::span<const Result> /*tiles*/,
                   const Reporting& /*reporting*/, Result& /*merged*/) const final {}
  void compare(const Result& /*a*/, const Result& /*b*/,
               compare::AnswerCheck& /*check*/) const final {}
};

/// Throws `bad_argument` for an unknown name.
const Attribute& attribute_named(std::string_view name);

}  // namespace foveal
