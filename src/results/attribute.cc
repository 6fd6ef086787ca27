#include "results/attribute.h"

#include <algorithm>

namespace foveal {
namespace {

/// One tensor with a row for each value. `shape` is the column's.
Tensor stacked(std::span<const Tensor> values, const Column& column) {
  Shape shape = column.shape;
  shape[0] = std::ssize(values);
  std::ranges::replace(shape, -1, 0);
  Tensor all(column.dtype.value_or(DType::f32), shape);
  for (std::byte* next = all.bytes().data(); const Tensor& value : values) {
    require(value.dtype() == all.dtype() &&
                std::ranges::equal(value.shape(), std::span(shape).subspan(1)),
            "the detections' {} differ in type or shape", column.name);
    next = std::ranges::copy(value.bytes(), next).out;
  }
  return all;
}

std::vector<Tensor> unstacked(const Tensor& all) {
  const Shape& shape = all.shape();
  require(!shape.empty(), "a column of detections needs a row for each");
  std::vector<Tensor> values;
  for (std::span rest = all.bytes(); std::ssize(values) < shape[0];) {
    const std::span bytes =
        values.emplace_back(all.dtype(), Shape(shape.begin() + 1, shape.end())).bytes();
    std::ranges::copy(rest.first(bytes.size()), bytes.begin());
    rest = rest.subspan(bytes.size());
  }
  return values;
}

}  // namespace

void Attribute::add_columns(const Result& result, std::span<const TensorInfo> arrays,
                            std::vector<Column>& columns) const {
  for (Column column : arrays_) {
    std::vector<Tensor> values;
    for (const Detection& detection : result.detections) {
      if (const auto found = detection.attributes.find(column.name);
          found != detection.attributes.end()) {
        values.push_back(found->second);
      }
    }
    require(values.empty() || values.size() == result.detections.size(),
            "only some detections have {}", column.name);
    const auto declared = std::ranges::find(arrays, column.name, &TensorInfo::name);
    if (!values.empty() && !column.is_ragged) {
      column.shape = values.front().shape();
    } else if (declared != arrays.end()) {
      column.shape = declared->shape;
    }
    column.shape.insert(column.shape.begin(), -1);
    column.list = "detections";
    if (column.is_ragged) {
      column.ragged = std::move(values);
    } else {
      column.numbers = stacked(values, column);
    }
    columns.push_back(std::move(column));
  }
}

void Attribute::restore(const Column& column, Result& result) const {
  const auto own = std::ranges::find(arrays_, column.name, &Column::name);
  require(own != arrays_.end(), "the field {} has no column '{}'", name(), column.name);
  const std::vector values = own->is_ragged ? column.ragged : unstacked(column.numbers);
  result.detections.resize(values.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    require(values[row].dtype() == own->dtype && values[row].shape().size() == own->shape.size(),
            "'{}' has the wrong type or shape", column.name);
    result.detections[row].attributes[column.name] = values[row];
  }
}

std::vector<const Attribute*> attributes_of(const Detection& detection) {
  std::vector<const Attribute*> own;
  for (const Field* field : detection.attributes.empty() ? all_fields().first(0) : all_fields()) {
    if (const auto* attribute = dynamic_cast<const Attribute*>(field);
        attribute != nullptr && attribute->is_in(detection)) {
      own.push_back(attribute);
    }
  }
  return own;
}

}  // namespace foveal
