#include "results/attribute.h"

#include <algorithm>

#include "results/records.h"

namespace foveal {

void Attribute::add_columns(const Result& result, std::span<const TensorInfo> arrays,
                            std::vector<Column>& columns) const {
  std::vector<Tensor> values;
  for (const Detection& detection : result.detections) {
    if (const auto found = detection.attributes.find(name()); found != detection.attributes.end()) {
      values.push_back(found->second);
    }
  }
  require(values.empty() || values.size() == result.detections.size(),
          "only some detections have {}", name());
  const Shape declared = arrays.empty() ? Shape{-1} : arrays[0].shape;
  const Shape each = values.empty() ? declared : values[0].shape();

  Column& column = columns.emplace_back(Column{.name = std::string(name()),
                                               .list = "detections",
                                               .key = std::string(name()),
                                               .decimals = kScoreDecimals,
                                               .dtype = DType::f32,
                                               .shape = {-1}});
  column.shape.insert(column.shape.end(), each.begin(), each.end());
  Shape shape = column.shape;
  shape[0] = std::ssize(values);
  std::ranges::replace(shape, -1, 0);
  column.numbers = Tensor(DType::f32, shape);
  for (std::byte* next = column.numbers.bytes().data(); const Tensor& value : values) {
    require(value.dtype() == DType::f32 && value.shape() == each,
            "the detections' {} differ in type or shape", name());
    next = std::ranges::copy(value.bytes(), next).out;
  }
}

void Attribute::restore(const Column& column, Result& result) const {
  const Shape& shape = column.numbers.shape();
  require(column.numbers.dtype() == DType::f32 && !shape.empty(),
          "'{}' has the wrong type or shape", name());
  result.detections.resize(shape[0]);
  for (std::span rest = column.numbers.bytes(); Detection& detection : result.detections) {
    const Tensor value(DType::f32, {shape.begin() + 1, shape.end()});
    std::ranges::copy(rest.first(value.bytes().size()), value.bytes().begin());
    rest = rest.subspan(value.bytes().size());
    detection.attributes[std::string(name())] = value;
  }
}

std::string Attribute::cells(const Result& result, std::size_t row) const {
  return cell(result.detections[row].attributes.at(std::string(name())));
}

const Attribute& attribute_named(std::string_view name) {
  const auto* attribute = dynamic_cast<const Attribute*>(&field_named(name));
  require(attribute != nullptr, "{} is no attribute of a detection", name);
  return *attribute;
}

}  // namespace foveal
