#include "results.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "cuda_array.h"
#include "images.h"
#include "ops/cuda/transfer.h"
#include "results/field.h"

namespace foveal::python {

using namespace nb::literals;

namespace {

nb::object corners_of(const Box& box) { return nb::make_tuple(box.x1, box.y1, box.x2, box.y2); }

Box box_from(nb::handle corners) { return to_boxes(nb::make_tuple(corners)).front(); }

nb::object values_of(const Column& column) {
  if (!column.is_ragged) {
    return column.dtype ? to_array(column.numbers) : nb::object(to_strs(column.texts));
  }
  nb::list rows;
  for (const Tensor& row : column.ragged) {
    rows.append(to_array(row));
  }
  return nb::tuple(rows);
}

nb::object column_to_python(const nb::module_& types, const Column& column) {
  const auto& quantization = column.numbers.view().quantization;
  return types.attr("_Column")(
      static_cast<int>(column.kind), to_str(column.name), column.field, column.list, column.key,
      values_of(column),
      quantization ? nb::object(nb::make_tuple(quantization->scale, quantization->zero_point))
                   : nb::none());
}

Column column_from(nb::handle given) {
  Column column{.kind = static_cast<Column::Kind>(nb::cast<int>(given.attr("kind"))),
                .name = nb::cast<std::string>(given.attr("name")),
                .field = nb::cast<std::string>(given.attr("field"))};
  const nb::object values = given.attr("values");
  if (nb::isinstance<nb::list>(values)) {
    column.texts = nb::cast<std::vector<std::string>>(values);
    return column;
  }
  if (nb::isinstance<nb::tuple>(values)) {
    for (const nb::handle row : values) {
      column.ragged.push_back(Tensor::copy_of(view_array(row, "a column")));
    }
    return column;
  }
  Array array = view_array(values, "a column");
  if (const nb::object steps = given.attr("quantization"); !steps.is_none()) {
    array.quantization = Quantization{nb::cast<float>(steps[0]), nb::cast<int>(steps[1])};
  }
  column.dtype = array.dtype;
  // A raw output may be large, or on a GPU, and the Python result outlives this one.
  column.numbers =
      column.kind == Column::Kind::tensor ? Tensor(array, [] {}) : ops::cuda::to_host(array);
  return column;
}

}  // namespace

nb::object to_python(const Result& result) {
  const nb::module_ types = nb::module_::import_("foveal.results");
  nb::list all;
  for (const Column& column : columns(result)) {
    all.append(column_to_python(types, column));
  }
  nb::object verdict = nb::none();
  if (result.verdict) {
    verdict = types.attr("Verdict")(result.verdict->ok, to_strs(result.verdict->reasons));
  }
  nb::object reject = nb::none();
  if (result.reject) {
    const auto& [saved, file, reason] = *result.reject;
    reject = types.attr("Reject")(saved, to_str(file), to_str(reason));
  }
  const Timings& ms = result.ms;
  return types.attr("Result")(
      "width"_a = result.size.width, "height"_a = result.size.height, "_columns"_a = all,
      "backend"_a = result.backend, "device"_a = result.device, "verdict"_a = verdict,
      "reject"_a = reject, "background"_a = result.background, "fallback"_a = result.fallback,
      "seen"_a = result.seen ? corners_of(*result.seen) : nb::none(),
      "ms"_a = types.attr("Timings")(ms.read, ms.preprocess, ms.infer, ms.decode, ms.copy, ms.wait,
                                     ms.upload, ms.download));
}

Result from_python(nb::handle given) {
  const auto text = [](nb::handle from, const char* member) {
    return nb::cast<std::string>(from.attr(member));
  };
  const auto ms = [&](const char* stage) { return nb::cast<double>(given.attr("ms").attr(stage)); };
  Result result{.size = {nb::cast<int>(given.attr("width")), nb::cast<int>(given.attr("height"))},
                .background = nb::cast<std::optional<int>>(given.attr("background")),
                .backend = text(given, "backend"),
                .device = text(given, "device"),
                .fallback = nb::cast<int>(given.attr("fallback")),
                .ms = {ms("read"), ms("preprocess"), ms("infer"), ms("decode"), ms("copy"),
                       ms("wait"), ms("upload"), ms("download")}};
  if (const nb::object seen = given.attr("seen"); !seen.is_none()) {
    result.seen = box_from(seen);
  }
  if (const nb::object verdict = given.attr("verdict"); !verdict.is_none()) {
    result.verdict = {nb::cast<bool>(verdict.attr("ok")),
                      nb::cast<std::vector<std::string>>(verdict.attr("reasons"))};
  }
  if (const nb::object reject = given.attr("reject"); !reject.is_none()) {
    result.reject = {nb::cast<bool>(reject.attr("saved")), text(reject, "file"),
                     text(reject, "reason")};
  }
  for (const nb::handle each : given.attr("_columns")) {
    const Column column = column_from(each);
    if (!has_field(result.fields, column.field)) {
      result.fields.push_back({column.field});
    }
    field_named(column.field).restore(column, result);
  }
  return result;
}

}  // namespace foveal::python
