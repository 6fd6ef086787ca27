// The field of what later models have read in each detection.

#include <algorithm>
#include <iterator>

#include "results/field.h"

namespace foveal::fields::texts {
namespace {

class Texts final : public AddedField {
 public:
  [[nodiscard]] std::string_view name() const override { return "texts"; }

  void add_columns(const Result& result, std::span<const TensorInfo> /*arrays*/,
                   std::vector<Column>& columns) const override {
    Column& column = columns.emplace_back(Column{
        .name = "texts", .list = "detections", .key = "text", .shape = {-1}, .is_sparse = true});
    std::ranges::transform(result.detections, std::back_inserter(column.texts), &Detection::text);
  }

  void restore(const Column& column, Result& result) const override {
    result.detections.resize(column.texts.size());
    for (std::size_t row = 0; row < column.texts.size(); ++row) {
      result.detections[row].text = column.texts[row];
    }
  }
};

}  // namespace

const Field& field() {
  static const Texts instance;
  return instance;
}

}  // namespace foveal::fields::texts
