#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <vector>
#include "core/fail.h"
#include "io/draw/canvas.h"
#include "results/field.h"

namespace foveal {

/// What one tile saw of an object.
struct AttributePiece {
  const Detection& detection;
  /// The tile without its edges that cut through the frame. Points beyond may have been clipped.
  Box inside;
};

/// A field of arrays that each detection has in its `attributes`. They go with their box through
/// tiles and comparisons, so an attribute deals with one detection at a time.
class Attribute : public Field {
 public:
  [[nodiscard]] bool is_in(const Detection& detection) const {
    return detection.attributes.contains(arrays_.front().name);
  }

  /// From a tile's coordinates to the frame's.
  virtual void shift(Detection& detection, int x, int y) const = 0;
  /// Gives an object what the pieces that several tiles saw add up to. The best piece is first.
  virtual void join(std::span<const AttributePiece> pieces, Detection& object) const = 0;
  /// From 0 to 1, as an IoU is, and held to the same limit.
  [[nodiscard]] virtual double similarity(const Detection& a, const Detection& b) const = 0;
  /// The same for their parts within `area`. It tells apart objects whose boxes coincide.
  [[nodiscard]] virtual double similarity_within(const Detection& /*a*/, const Detection& /*b*/,
                                                 const Box& /*area*/) const {
    return 1;
  }
  virtual void draw_one(const Detection& detection, const Drawing& drawing) const = 0;
  /// Where the label goes, if what it draws takes the place of the box.
  [[nodiscard]] virtual std::optional<Point> label_anchor(const Detection& /*detection*/) const {
    return std::nullopt;
  }

  void add_columns(const Result& result, std::span<const TensorInfo> arrays,
                   std::vector<Column>& columns) const final;
  void restore(const Column& column, Result& result) const final;

  // The field of the boxes does these, and calls the functions above.
  void draw(const Result& /*result*/, Drawing& /*drawing*/) const final {}
  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& /*options*/,
                                                   const Reporting& /*reporting*/) const final {
    return "";
  }
  void merge_tiles(const TileGrid& /*grid*/, std::span<const Result> /*tiles*/,
                   const Reporting& /*reporting*/, Result& /*merged*/) const final {}
  void compare(const Result& /*a*/, const Result& /*b*/,
               compare::AnswerCheck& /*check*/) const final {}

 protected:
  /// Each has the shape of one detection's array. An axis that the model decides is -1.
  explicit Attribute(std::vector<Column> arrays) : arrays_(std::move(arrays)) {}

 private:
  std::vector<Column> arrays_;
};

/// Those that it has.
std::vector<const Attribute*> attributes_of(const Detection& detection);

/// Throws `bad_argument` unless the detection has such an array of whole `Item`s.
template <class Item>
std::span<const Item> items_in(const Detection& detection, std::string_view name, DType dtype) {
  const auto found = detection.attributes.find(name);
  require(found != detection.attributes.end() && found->second.dtype() == dtype &&
              found->second.bytes().size() % sizeof(Item) == 0,
          "the detection has no {} of the usual type and shape", name);
  const std::span bytes = found->second.bytes();
  return {reinterpret_cast<const Item*>(bytes.data()), bytes.size() / sizeof(Item)};
}

/// A tensor with a row for each item, which is a struct of elements.
template <class Item>
Tensor tensor_of(std::span<const Item> items, DType dtype) {
  Tensor tensor(dtype,
                {std::ssize(items), static_cast<std::int64_t>(sizeof(Item) / size_of(dtype))});
  std::ranges::copy(std::as_bytes(items), tensor.bytes().begin());
  return tensor;
}

}  // namespace foveal
