#include "results/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "results/attribute.h"
#include "results/records.h"

namespace foveal {
namespace {

/// The elements of the largest raw output whose values are printed.
constexpr std::size_t kMostPrinted = 256;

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

/// Nested lists of one of a column's tensors, from `axis` on.
Json values_json(const Column& column, const TensorView& view, Digits digits, std::size_t axis = 0,
                 std::int64_t offset = 0) {
  if (axis == view.shape.size()) {
    return element_json(column, static_cast<const std::byte*>(view.data) + offset, digits);
  }
  Json list = Json::array();
  for (std::int64_t i = 0; i < view.shape[axis]; ++i) {
    list.push_back(values_json(column, view, digits, axis + 1, offset + i * view.strides[axis]));
  }
  return list;
}

/// Only the exact form has the columns with no key.
const std::string& key_of(const Column& column) {
  return column.key.empty() ? column.name : column.key;
}

Json& list_in(Json& json, const std::string& name) {
  return *json.emplace(name, Json::array()).first;
}

Json later_json(std::span<const Later> all, Digits digits);

/// Of a scalar, or with a value for each row.
Json column_json(const Column& column, Digits digits) {
  const auto of = [&](const Tensor& tensor) { return values_json(column, tensor, digits); };
  if (column.dtype) {
    return column.is_ragged ? as_array(column.ragged, of) : of(column.numbers);
  }
  if (!column.later.empty()) {
    return as_array(column.later, [&](const auto& row) { return later_json(row, digits); });
  }
  return column.kind == Column::Kind::scalar ? Json(column.texts.front()) : Json(column.texts);
}

/// What JSON leaves out of a sparse column.
Json blank_value(const Column& column) {
  if (column.name == "then") {
    return Json::object();
  }
  return column.dtype ? Json(0) : Json("");
}

void add_values(const Column& column, Digits digits, Json& json) {
  if (column.kind == Column::Kind::vector) {
    json[column.name] = values_json(column, column.numbers, digits);
    return;
  }
  if (column.kind == Column::Kind::scalar) {
    if (column.rows() > 0) {
      (column.list.empty() ? json : json[column.list])[column.key] = column_json(column, digits);
    }
    return;
  }
  if (column.key.empty() && digits != Digits::exact) {
    return;
  }
  Json values = column_json(column, digits);
  Json& list = list_in(json, column.list);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!column.is_sparse || values[row] != blank_value(column)) {
      list[row][key_of(column)] = std::move(values[row]);
    }
  }
}

bool is_listed(const Column& column) {
  return column.kind != Column::Kind::image && column.kind != Column::Kind::tensor;
}

/// In the order of memory, and dequantised. A float prints with the digits that tell it apart.
Json small_values_json(const Tensor& tensor) {
  if ((tensor.dtype() == DType::i32 || tensor.dtype() == DType::i64) &&
      !tensor.view().quantization) {
    const auto count = static_cast<std::int64_t>(tensor.view().element_count());
    return values_json({.dtype = tensor.dtype()},
                       TensorView::dense(tensor.view().data, tensor.dtype(), {count}),
                       Digits::exact);
  }
  return as_array(tensor.to_floats(), [](float value) {
    return std::isfinite(value) ? Json::parse(fmt::to_string(value)) : Json();
  });
}

Json tensor_json(const Column& column) {
  const TensorView& view = column.numbers.view();
  Json json{{"name", column.name}, {"dtype", name(view.dtype)}, {"shape", view.shape}};
  if (view.quantization) {
    json["scale"] = view.quantization->scale;
    json["zero_point"] = view.quantization->zero_point;
  }
  if (view.data != nullptr && view.memory == Memory::host && view.element_count() <= kMostPrinted) {
    json["values"] = small_values_json(column.numbers);
  }
  return json;
}

void add_verdict(const Verdict& verdict, Json& json) {
  json["verdict"] = verdict.ok ? "OK" : "NG";
  json["reasons"] = verdict.reasons;
}

Json box_json(const Box& box) {
  return as_array(std::array{box.x1, box.y1, box.x2, box.y2},
                  [](float side) { return rounded(side, kPixelDecimals); });
}

void add_fields(const Result& result, std::span<const std::string> files, Json& line) {
  for (std::size_t i = 0; const Column& column : columns(result)) {
    const std::string file = i < files.size() ? files[i++] : "";
    if (is_listed(column)) {
      add_values(column, Digits::rounded, line);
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

Json later_json(std::span<const Later> all, Digits digits) {
  Json by_name = Json::object();
  for (const auto& [name, result, error, threshold] : all) {
    Json& json = by_name[name] = Json::object();
    if (error) {
      json["error"] = json_of(*error);
      continue;
    }
    if (digits == Digits::exact) {
      json = exact_json_of(result);
      json["threshold"] = threshold;
      continue;
    }
    if (result.seen) {
      json["seen"] = box_json(*result.seen);
    }
    if (result.fallback > 0) {
      json["fallback"] = result.fallback;
    }
    if (result.verdict) {
      add_verdict(*result.verdict, json);
    }
    add_fields(result, {}, json);
  }
  return by_name;
}

Result result_within(const Json& json, int depth);

std::vector<Later> later_from(const Json& by_name, int depth) {
  constexpr int kDeepest = 16;
  require(depth < kDeepest, "its later results lie too deep");
  std::vector<Later> all;
  for (const auto& [name, json] : by_name.items()) {
    Later& later = all.emplace_back(Later{.name = name, .threshold = json.value("threshold", 0.F)});
    if (json.contains("error")) {
      later.error = Error(ErrorCode::runtime_failed, json.at("error").at("message"));
    } else {
      later.result = result_within(json, depth + 1);
    }
  }
  return all;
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

Tensor numbers_from(const Json& values, const Column& column) {
  const DType dtype = column.dtype.value_or(DType::f32);
  if (values.empty()) {
    return {dtype, {0, column.shape.back()}};
  }
  if (dtype == DType::i32) {
    return tensor_from<std::int32_t>(values, dtype);
  }
  return dtype == DType::i64 ? tensor_from<std::int64_t>(values, dtype)
                             : tensor_from<float>(values, dtype);
}

void read_rows(const Json& list, Column& column, int depth) {
  const Json values = as_array(list, [&](const Json& row) {
    return column.is_sparse ? row.value(column.key, blank_value(column)) : row.at(key_of(column));
  });
  if (column.name == "then") {
    for (const Json& row : values) {
      column.later.push_back(later_from(row, depth));
    }
  } else if (!column.dtype) {
    column.texts = values;
  } else if (column.is_ragged) {
    for (const Json& row : values) {
      column.ragged.push_back(numbers_from(row, column));
    }
  } else {
    column.numbers = numbers_from(values, column);
  }
}

/// The listed columns that any result can have, with no values.
std::vector<Column> all_listed_columns() {
  Result empty;
  for (const Field* field : all_fields()) {
    empty.fields.push_back({std::string(field->name())});
  }
  std::vector<Column> all = columns(empty);
  std::erase_if(all, std::not_fn(is_listed));
  return all;
}

/// Returns false if the JSON has no values for it.
bool read_column(const Json& json, Column& column, int depth) {
  const bool is_in_line = column.list.empty();
  const auto found = json.find(is_in_line ? column.name : column.list);
  if (found == json.end() || found->empty()) {
    return false;
  }
  if (column.kind != Column::Kind::rows) {
    const Json& value = is_in_line ? *found : found->at(column.key);
    if (column.dtype) {
      column.numbers = numbers_from(value, column);
    } else {
      column.texts = {value};
    }
    return true;
  }
  const bool is_optional =
      column.is_sparse || dynamic_cast<const Attribute*>(&field_named(column.field)) != nullptr;
  if (is_optional &&
      std::ranges::none_of(*found, [&](const Json& row) { return row.contains(key_of(column)); })) {
    return false;
  }
  read_rows(*found, column, depth);
  return true;
}

Result result_within(const Json& json, int depth) {
  Result result{.size = {json.value("width", 0), json.value("height", 0)}};
  for (Column& column : all_listed_columns()) {
    if (read_column(json, column, depth)) {
      field_named(column.field).restore(column, result);
    }
  }
  for (const Json& output : json.value("outputs", Json::array())) {
    result.outputs.push_back(
        {(output.is_object() ? output.at("name") : output).get<std::string>()});
  }
  if (json.contains("seen")) {
    const Json& seen = json.at("seen");
    result.seen = Box{seen.at(0), seen.at(1), seen.at(2), seen.at(3)};
  }
  if (json.contains("verdict")) {
    result.verdict = Verdict{json.at("verdict") == "OK", json.at("reasons")};
  }
  return result;
}

}  // namespace

Json json_of(const Reject& reject) {
  return reject.saved ? Json{{"saved", true}, {"file", reject.file}}
                      : Json{{"saved", false}, {"reason", reject.reason}};
}

Json json_of(const Part& part) {
  constexpr int kTimeDecimals = 6;
  Json json = part.track > 0 ? Json{{"track", part.track}} : Json::object();
  json.update({{"class", part.class_id},
               {"label", part.label},
               {"frames", part.frames},
               {"first_time", rounded(part.first_time, kTimeDecimals)},
               {"last_time", rounded(part.last_time, kTimeDecimals)}});
  if (part.verdict) {
    add_verdict(*part.verdict, json);
  }
  if (part.reject) {
    json["reject"] = json_of(*part.reject);
  }
  if (!part.text.empty()) {
    json["text"] = part.text;
  }
  if (!part.codes.empty()) {
    add_fields({.fields = {{"codes"}}, .codes = part.codes}, {}, json);
  }
  return json;
}

Json json_of(std::span<const Count> counts) {
  const auto of = [](const Crossings& one) { return Json{{"in", one.in}, {"out", one.out}}; };
  Json by_name = Json::object();
  for (const Count& count : counts) {
    Json& json = by_name[count.name] = of(count.total);
    if (count.is_zone()) {
      json["inside"] = count.total.in - count.total.out;
    }
    for (const auto& [label, crossings] : count.classes) {
      json["classes"][label] = of(crossings);
    }
  }
  return by_name;
}

Json json_of(std::span<const Later> later) { return later_json(later, Digits::rounded); }

void add_result(const Result& result, std::span<const std::string> files, Json& line) {
  line["width"] = result.size.width;
  line["height"] = result.size.height;
  if (result.seen) {
    line["seen"] = box_json(*result.seen);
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
  add_fields(result, files, line);
  if (has_field(result.fields, "tracks")) {
    line["parts"] = as_array(result.parts, [](const Part& part) { return json_of(part); });
  }
  if (!result.counts.empty()) {
    line["counts"] = json_of(result.counts);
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

std::string to_json(const SourceEnd& ending) {
  Json line{{"source", ending.source},
            {"end", true},
            {"parts", as_array(ending.parts, [](const Part& part) { return json_of(part); })}};
  if (!ending.counts.empty()) {
    line["counts"] = json_of(ending.counts);
  }
  return json_text(line);
}

Json exact_json_of(const Result& result) {
  Json json{{"width", result.size.width}, {"height", result.size.height}};
  for (const Column& column : all_listed_columns()) {
    if (column.kind == Column::Kind::rows && column.field != "codes") {
      list_in(json, column.list);
    }
  }
  json["outputs"] = as_array(result.outputs, [](const NamedTensor& output) { return output.name; });
  for (const Column& column : columns(result)) {
    if (is_listed(column)) {
      add_values(column, Digits::exact, json);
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
  Result result = result_within(exact, 0);
  result.size = {exact.at("width"), exact.at("height")};
  return result;
}

}  // namespace foveal
