// The field of a model's outputs as they are.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensors.h"
#include "ops/cuda/transfer.h"
#include "results/agreement.h"
#include "results/field.h"

namespace foveal::fields::outputs {
namespace {

/// Its arrays are the outputs that the recipe chooses.
class Outputs final : public Field {
 public:
  [[nodiscard]] std::string_view name() const override { return "outputs"; }

  void add_columns(const Result& result, std::span<const TensorInfo> arrays,
                   std::vector<Column>& columns) const override {
    const auto add = [&](const std::string& output, DType dtype, const Shape& shape,
                         const Tensor& values) {
      columns.push_back({.kind = Column::Kind::tensor,
                         .name = output,
                         .list = "outputs",
                         .dtype = dtype,
                         .shape = shape,
                         .numbers = values});
    };
    for (const auto& [output, tensor] : result.outputs) {
      add(output, tensor.dtype(), tensor.shape(), tensor);
    }
    for (const TensorInfo& declared : result.outputs.empty() ? arrays : arrays.first(0)) {
      add(declared.name, declared.dtype, declared.shape, {});
    }
  }

  void restore(const Column& column, Result& result) const override {
    result.outputs.push_back({column.name, column.numbers});
  }

  [[nodiscard]] std::string heading() const override { return "TYPE  SHAPE               RANGE"; }
  [[nodiscard]] std::string cells(const Result& result, std::size_t row) const override {
    const Tensor tensor = ops::cuda::to_host(result.outputs[row].tensor);
    std::string text =
        fmt::format("{:<4}  {:<18}", foveal::name(tensor.dtype()), describe(tensor.shape()));
    if (const std::vector<float> values = tensor.to_floats(); !values.empty()) {
      const auto [lowest, highest] = std::ranges::minmax(values);
      text += fmt::format("  {:.4g} to {:.4g}", lowest, highest);
    }
    return text;
  }

  /// Nothing says where in the frame they belong.
  void draw(const Result& /*result*/, Drawing& /*drawing*/) const override {}

  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& /*options*/,
                                                   const Reporting& /*reporting*/) const override {
    return "decode.type raw, whose outputs do not merge";
  }

  void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const override {
    const std::vector<int> pairs = compare::pair_outputs(a.outputs, b.outputs);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto& [output, tensor] = a.outputs[i];
      const auto pair =
          pairs[i] < 0 ? std::nullopt : compare::align(tensor, b.outputs[pairs[i]].tensor);
      if (!pair) {
        check.note(1, true,
                   fmt::format("B has no output like '{}' {}", output, describe(tensor.shape())));
        continue;
      }
      check.note_tensors(fmt::format("'{}'", output), *pair);
    }
  }

  [[nodiscard]] std::span<const Measure> measures() const override { return {}; }
};

}  // namespace

const Field& field() {
  static const Outputs instance;
  return instance;
}

}  // namespace foveal::fields::outputs
