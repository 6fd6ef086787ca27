#include "foveal/columns.h"

#include <cstdint>
#include <span>

#include "results/field.h"

namespace foveal {

std::size_t Column::rows() const {
  if (!dtype || numbers.view().data == nullptr) {
    return texts.size() + ragged.size() + later.size();
  }
  return numbers.shape().empty() ? 1 : numbers.shape()[0];
}

std::vector<Column> columns(const Result& result) {
  std::vector<Column> all;
  for (const auto& [name, arrays] : fields_of(result)) {
    const std::size_t first = all.size();
    field_named(name).add_columns(result, arrays, all);
    for (Column& column : std::span(all).subspan(first)) {
      column.field = name;
    }
  }
  return all;
}

Image image_of(const Column& column) {
  const Tensor& values = column.numbers;
  const ImageSpec spec{PixelFormat::gray, static_cast<int>(values.shape()[1]),
                       static_cast<int>(values.shape()[0]), values.dtype()};
  return {MutableImageView::over(spec, static_cast<std::uint8_t*>(values.view().data),
                                 values.bytes().size()),
          [values] {}};
}

Tensor numbers_of(const Image& grey) {
  if (grey.width == 0) {
    return {};
  }
  TensorView view = TensorView::dense(grey.row(0), grey.dtype, {grey.height, grey.width});
  view.strides[0] = grey.planes[0].stride;
  return view.is_dense() ? Tensor(view, [grey] {}) : Tensor::copy_of(view);
}

std::vector<std::string> row_labels(std::span<const Column> columns) {
  std::vector<std::string> labels;
  for (const Column& column : columns) {
    if (column.kind == Column::Kind::tensor || column.kind == Column::Kind::vector) {
      labels.push_back(column.name);
    } else if (column.key == "label") {
      labels.insert(labels.end(), column.texts.begin(), column.texts.end());
    }
  }
  return labels;
}

}  // namespace foveal
