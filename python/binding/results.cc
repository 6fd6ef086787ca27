#include "results.h"

#include <nanobind/stl/array.h>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/fail.h"
#include "cuda_array.h"
#include "images.h"
#include "ops/cuda/transfer.h"
#include "results/field.h"

namespace foveal::python {

using namespace nb::literals;

namespace {

nb::object corners_of(const Box& box) { return nb::make_tuple(box.x1, box.y1, box.x2, box.y2); }

Box box_from(nb::handle corners) { return to_boxes(nb::make_tuple(corners)).front(); }

std::string text_member(nb::handle from, const char* member) {
  return nb::cast<std::string>(from.attr(member));
}

nb::object result_type(const char* name) {
  return nb::module_::import_("foveal.results").attr(name);
}

nb::tuple points_to_python(std::span<const Point> points) {
  nb::list all;
  for (const auto& [x, y] : points) {
    all.append(nb::make_tuple(x, y));
  }
  return nb::tuple(all);
}

std::vector<Point> points_from(nb::handle given) {
  std::vector<Point> points;
  for (const auto& [x, y] : nb::cast<std::vector<std::array<float, 2>>>(given)) {
    require(std::isfinite(x + y), "({}, {}) is no point", x, y);
    points.push_back({x, y});
  }
  return points;
}

nb::object verdict_to_python(const std::optional<Verdict>& verdict) {
  return verdict ? result_type("Verdict")(verdict->ok, to_strs(verdict->reasons)) : nb::none();
}

std::optional<Verdict> verdict_of(nb::handle holder) {
  const nb::object verdict = holder.attr("verdict");
  if (verdict.is_none()) {
    return std::nullopt;
  }
  return Verdict{nb::cast<bool>(verdict.attr("ok")),
                 nb::cast<std::vector<std::string>>(verdict.attr("reasons"))};
}

nb::object reject_to_python(const std::optional<Reject>& reject) {
  return reject ? result_type("Reject")(reject->saved, to_str(reject->file), to_str(reject->reason))
                : nb::none();
}

std::optional<Reject> reject_of(nb::handle holder) {
  const nb::object reject = holder.attr("reject");
  if (reject.is_none()) {
    return std::nullopt;
  }
  return Reject{nb::cast<bool>(reject.attr("saved")), text_member(reject, "file"),
                text_member(reject, "reason")};
}

Part part_from(nb::handle given) {
  Part part{nb::cast<std::int64_t>(given.attr("track")),
            nb::cast<int>(given.attr("class_id")),
            text_member(given, "label"),
            nb::cast<std::int64_t>(given.attr("frames")),
            nb::cast<double>(given.attr("first_time")),
            nb::cast<double>(given.attr("last_time")),
            text_member(given, "text"),
            {},
            verdict_of(given),
            reject_of(given)};
  for (const nb::handle code : given.attr("codes")) {
    std::vector<Point> corners = points_from(code.attr("corners"));
    corners.resize(4);
    part.codes.push_back({text_member(code, "format"),
                          text_member(code, "text"),
                          {corners[0], corners[1], corners[2], corners[3]}});
  }
  return part;
}

nb::dict counts_to_python(std::span<const Count> counts) {
  nb::dict by_name;
  for (const Count& count : counts) {
    nb::dict classes;
    for (const auto& [label, one] : count.classes) {
      classes[to_str(label)] = result_type("Crossings")(one.in, one.out);
    }
    by_name[to_str(count.name)] = result_type("Count")(count.total.in, count.total.out, classes,
                                                       points_to_python(count.outline));
  }
  return by_name;
}

Count count_from(nb::handle name, nb::handle given) {
  const auto crossings = [](nb::handle one) {
    return Crossings{nb::cast<std::int64_t>(one.attr("in_")),
                     nb::cast<std::int64_t>(one.attr("out"))};
  };
  Count count{nb::cast<std::string>(name), points_from(given.attr("outline")), crossings(given)};
  for (const auto [label, one] : nb::cast<nb::dict>(given.attr("classes"))) {
    count.classes[nb::cast<std::string>(label)] = crossings(one);
  }
  return count;
}

/// For each detection, a Result or an Error by name.
nb::list later_to_python(const Column& column) {
  nb::list rows;
  for (const std::vector<Later>& row : column.later) {
    nb::dict by_name;
    for (const Later& later : row) {
      by_name[to_str(later.name)] =
          later.error ? to_exception(*later.error) : to_python(later.result);
    }
    rows.append(by_name);
  }
  return rows;
}

ErrorCode code_named(std::string_view word) {
  auto code = ErrorCode::bad_argument;
  while (code != ErrorCode::timeout && name(code) != word) {
    code = static_cast<ErrorCode>(static_cast<int>(code) + 1);
  }
  return code;
}

std::vector<Later> later_from(nb::handle row) {
  std::vector<Later> all;
  for (const auto [name, given] : nb::cast<nb::dict>(row)) {
    Later& later = all.emplace_back(Later{nb::cast<std::string>(name)});
    if (PyExceptionInstance_Check(given.ptr()) != 0) {
      later.error = Error(code_named(text_member(given, "code")), nb::str(given).c_str());
    } else {
      later.result = from_python(given);
    }
  }
  return all;
}

nb::object values_of(const Column& column) {
  if (column.field == "then") {
    return later_to_python(column);
  }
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
  if (column.field == "then") {
    for (const nb::handle row : values) {
      column.later.push_back(later_from(row));
    }
    return column;
  }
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
    // A later model's result has no images.
    if (column.kind != Column::Kind::image || column.rows() > 0) {
      all.append(column_to_python(types, column));
    }
  }
  const Timings& ms = result.ms;
  return types.attr("Result")(
      "width"_a = result.size.width, "height"_a = result.size.height, "_columns"_a = all,
      "backend"_a = result.backend, "device"_a = result.device,
      "verdict"_a = verdict_to_python(result.verdict), "reject"_a = reject_to_python(result.reject),
      "parts"_a = to_python(result.parts), "counts"_a = counts_to_python(result.counts),
      "background"_a = result.background, "fallback"_a = result.fallback,
      "seen"_a = result.seen ? corners_of(*result.seen) : nb::none(),
      "ms"_a = types.attr("Timings")(ms.read, ms.preprocess, ms.infer, ms.decode, ms.copy, ms.wait,
                                     ms.upload, ms.download));
}

nb::list to_python(std::span<const Part> parts) {
  nb::list all;
  for (const Part& part : parts) {
    nb::list codes;
    for (const Code& code : part.codes) {
      codes.append(
          result_type("Code")(code.format, to_str(code.text), points_to_python(code.corners)));
    }
    all.append(result_type("Part")(part.track, part.class_id, to_str(part.label), part.frames,
                                   part.first_time, part.last_time, to_str(part.text), codes,
                                   verdict_to_python(part.verdict), reject_to_python(part.reject)));
  }
  return all;
}

nb::list to_python(std::span<const SourceEnd> endings) {
  nb::list all;
  for (const SourceEnd& ending : endings) {
    all.extend(to_python(ending.parts));
  }
  return all;
}

Result from_python(nb::handle given) {
  const auto ms = [&](const char* stage) { return nb::cast<double>(given.attr("ms").attr(stage)); };
  Result result{.size = {nb::cast<int>(given.attr("width")), nb::cast<int>(given.attr("height"))},
                .background = nb::cast<std::optional<int>>(given.attr("background")),
                .verdict = verdict_of(given),
                .reject = reject_of(given),
                .backend = text_member(given, "backend"),
                .device = text_member(given, "device"),
                .fallback = nb::cast<int>(given.attr("fallback")),
                .ms = {ms("read"), ms("preprocess"), ms("infer"), ms("decode"), ms("copy"),
                       ms("wait"), ms("upload"), ms("download")}};
  if (const nb::object seen = given.attr("seen"); !seen.is_none()) {
    result.seen = box_from(seen);
  }
  for (const nb::handle part : given.attr("parts")) {
    result.parts.push_back(part_from(part));
  }
  for (const auto [name, count] : nb::cast<nb::dict>(given.attr("counts"))) {
    result.counts.push_back(count_from(name, count));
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
