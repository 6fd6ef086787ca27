// The field of a frame's embedding.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "results/agreement.h"
#include "results/field.h"

namespace foveal::fields::embedding {
namespace {

constexpr int kDecimals = 6;

/// Its one array gives the length.
class Embedding final : public Field {
 public:
  [[nodiscard]] std::string_view name() const override { return "embedding"; }

  void add_columns(const Result& result, std::span<const TensorInfo> arrays,
                   std::vector<Column>& columns) const override {
    const Tensor values(DType::f32, {std::ssize(result.embedding)});
    std::ranges::copy(result.embedding, static_cast<float*>(values.view().data));
    columns.push_back({.kind = Column::Kind::vector,
                       .name = "embedding",
                       .decimals = kDecimals,
                       .dtype = DType::f32,
                       .shape = arrays.empty() ? Shape{-1} : arrays[0].shape,
                       .numbers = values});
  }

  void restore(const Column& column, Result& result) const override {
    result.embedding = column.numbers.to_floats();
  }

  [[nodiscard]] std::string heading() const override { return "VALUES      NORM"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t /*row*/) const override {
    const std::vector<float>& values = result.embedding;
    return fmt::format(
        "{:6} {:9.3f}", values.size(),
        std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0)));
  }

  void draw(const Result& /*result*/, Drawing& /*drawing*/) const override {}

  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& /*options*/,
                                                   const Reporting& /*reporting*/) const override {
    return "decode.type embedding, which describes a whole frame";
  }

  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    if (a.embedding.size() != b.embedding.size()) {
      check.note(1, true,
                 fmt::format("the embedding has {} values in A, and {} in B", a.embedding.size(),
                             b.embedding.size()));
    } else if (!a.embedding.empty()) {
      check.note_tensors("the embedding", {{std::ssize(a.embedding)}, a.embedding, b.embedding});
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override { return {}; }
};

}  // namespace

const Field& field() {
  static const Embedding instance;
  return instance;
}

}  // namespace foveal::fields::embedding
