#include "tasks/list/form.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>
#include "core/fail.h"
#include "core/text.h"
#include "tasks/outputs.h"

namespace foveal::tasks::list {
namespace {

using Indices = std::vector<std::size_t>;

bool holds_integers(const TensorInfo& output) {
  return !name(output.dtype).starts_with('f') && !output.quantization;
}

/// Of two outputs with a value for each box. If nothing tells, `decode.outputs` has the scores
/// first.
std::optional<std::size_t> find_classes(const Settler& settler, Indices two) {
  prefer(two, [&](std::size_t index) { return holds_integers(settler.output(index)); });
  prefer(two, [&](std::size_t index) {
    const std::string name = lowercase(settler.output(index).name);
    return name.find("label") != std::string::npos || name.find("class") != std::string::npos;
  });
  return two.size() == 1 || !settler.options.outputs.empty() ? std::optional(two.back())
                                                             : std::nullopt;
}

std::optional<ListForm> form_of(Settler& settler, const Indices& outputs) {
  // A list's length may pass for a batch, so the shapes are those of a run.
  const auto shape = [&](std::size_t index) { return settler.probe().outputs[index].shape(); };
  const auto rank = [&](std::size_t index) { return shape(index).size(); };
  const std::size_t lowest = rank(std::ranges::min(outputs, {}, rank));
  // Those with a value, a row and a plane for each box.
  std::array<Indices, 3> kinds;
  for (const std::size_t index : outputs) {
    kinds[std::min<std::size_t>(rank(index) - lowest, 2)].push_back(index);
  }
  const auto& [values, rows, planes] = kinds;
  if (rows.size() != 1 || planes.size() > 1 || lowest == 0) {
    return std::nullopt;
  }
  const std::size_t table = rows.front();
  const std::int64_t columns = shape(table).back();
  const std::optional masks = planes.empty() ? std::nullopt : std::optional(planes.front());
  if (columns == 4 && values.size() == 2) {
    const std::optional classes = find_classes(settler, values);
    if (!classes) {
      settler.fail_ambiguous(
          values.front(),
          "may hold the scores or the classes: set decode.outputs to [boxes, scores, classes]");
    }
    const std::size_t scores = values[values.front() == classes ? 1 : 0];
    return ListForm{{table, 0, 4}, {scores, 0, 1}, {*classes, 0, 1}, masks};
  }
  if (columns == 5 && values.size() == 1) {
    return ListForm{{table, 0, 5}, {table, 4, 5}, {values.front(), 0, 1}, masks};
  }
  // PaddleDetection's other output counts the rows of each image of a batch.
  if (columns == 6 && values.size() == 1 && shape(values.front()) == Shape{1}) {
    return ListForm{{table, 2, 6}, {table, 1, 6}, {table, 0, 6}, masks};
  }
  return std::nullopt;
}

}  // namespace

ListForm find_form(Settler& settler) {
  const std::optional form = form_of(settler, choose_outputs(settler.context(), 0));
  if (!form) {
    fail(
        ErrorCode::bad_recipe,
        "decode.type list needs boxes [N,4], scores [N] and classes [N]; or dets [N,5] and labels "
        "[N]; or rows [N,6] and their count; and perhaps masks. The model has {}. Change the type, "
        "or choose with decode.outputs",
        list_outputs(settler.context().outputs));
  }
  return *form;
}

}  // namespace foveal::tasks::list
