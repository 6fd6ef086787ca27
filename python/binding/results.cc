#include "results.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "cuda_array.h"
#include "images.h"

namespace foveal::python {

using namespace nb::literals;

namespace {

nb::object corners_of(const Box& box) { return nb::make_tuple(box.x1, box.y1, box.x2, box.y2); }

Box box_from(nb::handle corners) { return to_boxes(nb::make_tuple(corners)).front(); }

}  // namespace

nb::object to_python(const Result& result) {
  const nb::module_ types = nb::module_::import_("foveal.results");
  nb::list classes;
  for (const Classification& one : result.classes) {
    classes.append(types.attr("Classification")(one.class_id, to_str(one.label), one.score));
  }
  nb::list detections;
  for (const Detection& one : result.detections) {
    detections.append(
        types.attr("Detection")(one.class_id, to_str(one.label), one.score, corners_of(one.box)));
  }
  nb::list segments;
  for (const Segment& one : result.segments) {
    segments.append(types.attr("Segment")(one.class_id, to_str(one.label), one.pixels));
  }
  const nb::dict outputs;
  const nb::dict quantization;
  for (const auto& [output, tensor] : result.outputs) {
    outputs[to_str(output)] = to_array(tensor);
    if (const auto& stated = tensor.view().quantization) {
      quantization[to_str(output)] = nb::make_tuple(stated->scale, stated->zero_point);
    }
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
      "width"_a = result.size.width, "height"_a = result.size.height, "classes"_a = classes,
      "detections"_a = detections, "segments"_a = segments,
      "mask"_a = result.mask.width > 0 ? to_numpy(result.mask) : nb::none(), "outputs"_a = outputs,
      "quantization"_a = quantization, "backend"_a = result.backend, "device"_a = result.device,
      "verdict"_a = verdict, "reject"_a = reject, "background"_a = result.background,
      "fallback"_a = result.fallback,
      "seen"_a = result.seen ? corners_of(*result.seen) : nb::none(),
      "ms"_a = types.attr("Timings")(ms.read, ms.preprocess, ms.infer, ms.decode, ms.copy, ms.wait,
                                     ms.upload, ms.download));
}

Result findings_of(nb::handle result) {
  const auto id = [](nb::handle one) { return nb::cast<int>(one.attr("class_id")); };
  const auto label = [](nb::handle one) { return nb::cast<std::string>(one.attr("label")); };
  const auto score = [](nb::handle one) { return nb::cast<float>(one.attr("score")); };
  Result found;
  for (const nb::handle one : result.attr("classes")) {
    found.classes.push_back({id(one), label(one), score(one)});
  }
  for (const nb::handle one : result.attr("detections")) {
    found.detections.push_back({id(one), label(one), score(one), box_from(one.attr("box"))});
  }
  for (const nb::handle one : result.attr("segments")) {
    found.segments.push_back({id(one), label(one), nb::cast<std::int64_t>(one.attr("pixels"))});
  }
  if (const nb::object mask = result.attr("mask"); !mask.is_none()) {
    found.mask = Image::copy_of(pixels_of(mask, "mask"));
  }
  if (const nb::object seen = result.attr("seen"); !seen.is_none()) {
    found.seen = box_from(seen);
  }
  found.background = nb::cast<std::optional<int>>(result.attr("background"));
  return found;
}

}  // namespace foveal::python
