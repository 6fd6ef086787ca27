#include "results/json.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "results/records.h"

namespace foveal {
namespace {

enum class Digits { rounded, exact };

/// The element of a column of rows at this address.
Json element_json(const Column& column, const std::byte* address, Digits digits) {
  if (column.dtype == DType::i32) {
    return *reinterpret_cast<const std::int32_t*>(address);
  }
  if (column.dtype == DType::i64) {
    return *reinterpret_cast<const std::int64_t*>(address);
  }
  const float value = *reinterpret_cast<const float*>(address);
  return digits == Digits::exact ? value : rounded(value, column.decimals);
}

/// Nested lists, from `axis` on.
Json values_json(const Column& column, std::size_t axis, const std::byte* first, Digits digits) {
  const TensorView& view = column.numbers.view();
  if (axis == view.shape.size()) {
    return element_json(column, first, digits);
  }
  Json list = Json::array();
  for (std::int64_t i = 0; i < view.shape[axis]; ++i) {
    list.push_back(values_json(column, axis + 1, first + i * view.strides[axis], digits));
  }
  return list;
}

Json& list_in(Json& json, const std::string& name) {
  return *json.emplace(name, Json::array()).first;
}

void add_rows(const Column& column, Digits digits, Json& json) {
  Json values = column.dtype ? values_json(column, 0, column.numbers.bytes().data(), digits)
                             : Json(column.texts);
  Json& list = list_in(json, column.list);
  for (std::size_t row = 0; row < values.size(); ++row) {
    list[row][column.key] = std::move(values[row]);
  }
}

Json tensor_json(const Column& column) {
  const TensorView& view = column.numbers.view();
  Json json{{"name", column.name}, {"dtype", name(view.dtype)}, {"shape", view.shape}};
  if (view.quantization) {
    json["scale"] = view.quantization->scale;
    json["zero_point"] = view.quantization->zero_point;
  }
  return json;
}

void add_verdict(const Verdict& verdict, Json& json) {
  json["verdict"] = verdict.ok ? "OK" : "NG";
  json["reasons"] = verdict.reasons;
}

/// Appends the numbers of nested lists, which must have this shape.
template <class Element>
void flatten_into(const Json& json, std::span<const std::int64_t> shape,
                  std::vector<Element>& elements) {
  if (shape.empty()) {
    return elements.push_back(json.get<Element>());
  }
  require(json.is_array() && std::ssize(json) == shape[0], "the rows of a list differ in shape");
  for (const Json& item : json) {
    flatten_into(item, shape.subspan(1), elements);
  }
}

template <class Element>
Tensor tensor_from(const Json& values, DType dtype) {
  constexpr std::size_t kMostAxes = 8;
  Shape shape;
  for (const Json* part = &values; part->is_array() && shape.size() < kMostAxes;
       part = &part->at(0)) {
    shape.push_back(std::ssize(*part));
  }
  std::vector<Element> elements;
  flatten_into(values, shape, elements);
  return Tensor::copy_of(TensorView::dense(elements.data(), dtype, shape));
}

void read_rows(const Json& list, Column& column) {
  const Json values = as_array(list, [&](const Json& row) { return row.at(column.key); });
  if (!column.dtype) {
    column.texts = values;
  } else if (column.dtype == DType::i32) {
    column.numbers = tensor_from<std::int32_t>(values, DType::i32);
  } else if (column.dtype == DType::i64) {
    column.numbers = tensor_from<std::int64_t>(values, DType::i64);
  } else {
    column.numbers = tensor_from<float>(values, DType::f32);
  }
}

/// The columns of rows that any result can have, with no values.
std::vector<Column> all_row_columns() {
  Result empty;
  for (const Field* field : all_fields()) {
    empty.fields.push_back({std::string(field->name())});
  }
  std::vector<Column> all = columns(empty);
  std::erase_if(all, [](const Column& column) { return column.kind != Column::Kind::rows; });
  return all;
}

}  // namespace

Json json_of(const Reject& reject) {
  return reject.saved ? Json{{"saved", true}, {"file", reject.file}}
                      : Json{{"saved", false}, {"reason", reject.reason}};
}

void add_result(const Result& result, std::span<const std::string> files, Json& line) {
  line["width"] = result.size.width;
  line["height"] = result.size.height;
  if (const std::optional<Box>& seen = result.seen) {
    line["seen"] = as_array(std::array{seen->x1, seen->y1, seen->x2, seen->y2},
                            [](float side) { return rounded(side, kPixelDecimals); });
  }
  line["backend"] = result.backend;
  line["device"] = result.device;
  if (result.fallback > 0) {
    line["fallback"] = result.fallback;
  }
  if (result.verdict) {
    add_verdict(*result.verdict, line);
  }
  if (result.reject) {
    line["reject"] = json_of(*result.reject);
  }
  for (std::size_t i = 0; const Column& column : columns(result)) {
    const std::string file = i < files.size() ? files[i++] : "";
    if (column.kind == Column::Kind::rows) {
      add_rows(column, Digits::rounded, line);
    } else if (column.kind == Column::Kind::tensor) {
      Json& tensor = list_in(line, column.list).emplace_back(tensor_json(column));
      if (!file.empty()) {
        tensor["file"] = file;
      }
    } else if (!file.empty()) {
      line[column.name] = file;
    }
  }
}

void add_timings(const Timings& ms, Json& line) {
  constexpr int kDecimals = 3;
  Json& stages = line["ms"] = {{"wait", rounded(ms.wait, kDecimals)},
                               {"read", rounded(ms.read, kDecimals)},
                               {"preprocess", rounded(ms.preprocess, kDecimals)},
                               {"copy", rounded(ms.copy, kDecimals)},
                               {"infer", rounded(ms.infer, kDecimals)},
                               {"decode", rounded(ms.decode, kDecimals)}};
  if (ms.upload + ms.download > 0) {
    stages["upload"] = rounded(ms.upload, kDecimals);
    stages["download"] = rounded(ms.download, kDecimals);
  }
}

std::string to_json(const Result& result) {
  Json line = Json::object();
  add_result(result, {}, line);
  add_timings(result.ms, line);
  return json_text(line);
}

Json exact_json_of(const Result& result) {
  Json json{{"width", result.size.width}, {"height", result.size.height}};
  for (const Column& column : all_row_columns()) {
    list_in(json, column.list);
  }
  json["outputs"] = as_array(result.outputs, [](const NamedTensor& output) { return output.name; });
  for (const Column& column : columns(result)) {
    if (column.kind == Column::Kind::rows) {
      add_rows(column, Digits::exact, json);
    }
  }
  if (const std::optional<Box>& seen = result.seen) {
    json["seen"] = {seen->x1, seen->y1, seen->x2, seen->y2};
  }
  if (result.verdict) {
    add_verdict(*result.verdict, json);
  }
  return json;
}

Result result_from(const Json& exact) {
  Result result{.size = {exact.at("width"), exact.at("height")}};
  for (Column& column : all_row_columns()) {
    const Json list = exact.value(column.list, Json::array());
    // Only some models have the columns whose shape they decide.
    const bool is_optional = std::ranges::count(column.shape, -1) > 1;
    if (!list.empty() && (!is_optional || list.at(0).contains(column.key))) {
      read_rows(list, column);
      field_named(column.field).restore(column, result);
    }
  }
  for (const Json& output : exact.at("outputs")) {
    result.outputs.push_back({output.get<std::string>()});
  }
  if (exact.contains("seen")) {
    const Json& seen = exact.at("seen");
    result.seen = Box{seen.at(0), seen.at(1), seen.at(2), seen.at(3)};
  }
  if (exact.contains("verdict")) {
    result.verdict = Verdict{exact.at("verdict") == "OK", exact.at("reasons")};
  }
  return result;
}

}  // namespace foveal
