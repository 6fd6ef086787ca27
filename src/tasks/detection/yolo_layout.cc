#include "tasks/detection/yolo_layout.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/memory.h"
#include "tasks/detection/grid_maps.h"
#include "tasks/detection/yolo_table.h"
#include "tasks/outputs.h"

namespace foveal {
namespace {

constexpr std::int64_t kLongestUsualList = 1000;

/// Whether two or more neighbouring levels of a feature pyramid have this many cells.
bool is_pyramid(std::int64_t cells, Size input) {
  static constexpr std::array kStrides{4, 8, 16, 32, 64};
  for (std::size_t first = 0; first < 3; ++first) {
    for (std::size_t levels = 2; first + levels <= kStrides.size(); ++levels) {
      if (count_cells(input, std::span(kStrides).subspan(first, levels)) == cells) {
        return true;
      }
    }
  }
  return false;
}

/// Whether the number of boxes is the one that such a head has at this input size. Anchor-free
/// heads come with objectness (YOLOv6) and without, so one box a cell does not rule out v5.
bool fits_grid(const YoloTable& table, Size input) {
  const bool one_a_cell = is_pyramid(table.rows, input);
  const bool three_a_cell = table.rows % 3 == 0 && is_pyramid(table.rows / 3, input);
  switch (table.layout) {
    case OutputLayout::v5: return one_a_cell || three_a_cell;
    case OutputLayout::v8:
    case OutputLayout::v8_transposed: return one_a_cell;
    // A list's length is chosen freely, and may happen to be that of a small pyramid.
    default: return table.rows <= kLongestUsualList || !(one_a_cell || three_a_cell);
  }
}

/// The stated layout, or all. "v8" stands for its transpose too.
std::vector<YoloTable> tables_over(const Shape& shape, OutputLayout stated,
                                   std::int64_t attributes) {
  std::vector<YoloTable> tables;
  for (const OutputLayout layout : {OutputLayout::v8, OutputLayout::v8_transposed, OutputLayout::v5,
                                    OutputLayout::end_to_end, OutputLayout::v7}) {
    const bool is_allowed = stated == OutputLayout::automatic || stated == layout ||
                            (stated == OutputLayout::v8 && layout == OutputLayout::v8_transposed);
    if (const std::optional table = YoloTable::over(shape, layout, attributes);
        table && is_allowed) {
      tables.push_back(*table);
    }
  }
  return tables;
}

}  // namespace

void settle_yolo_layout(Settler& settler, std::size_t index, std::int64_t attributes) {
  DecodeOptions& options = settler.options;
  const DecodeContext context = settler.context();
  const Shape& declared = settler.output(index).shape;
  // A model of any input size still fixes the axis that the labels tell.
  const bool is_known_v8 = options.layout == OutputLayout::v8 && declared.size() == 3 &&
                           !context.labels.empty() &&
                           context.allows_classes(declared[1] - 4 - attributes);
  if (is_known_v8 ||
      (options.layout != OutputLayout::automatic && options.layout != OutputLayout::v8)) {
    return;
  }
  const Shape shape = settler.shape_of(index);
  std::vector<YoloTable> tables = tables_over(shape, options.layout, attributes);
  if (tables.empty()) {
    refuse_shape(settler.output(index).name, shape, yolo_shapes(options.type, attributes));
  }
  std::string_view source = kByShape;
  const auto narrow = [&](std::string_view clue, const auto& holds) {
    const std::size_t before = tables.size();
    prefer(tables, holds);
    source = tables.size() < before ? clue : source;
  };
  // The NMS in a graph, or its choice of the best boxes, leaves a list.
  const OutputOrigin origin = settler.evidence.origin(index);
  if (origin.suppression || origin.is_ranked) {
    narrow(settler.by_graph(), &YoloTable::is_list);
  }
  const Size input = settler.input_for(index);
  narrow(kByShape, [&](const YoloTable& table) { return fits_grid(table, input); });
  narrow(kByLabels, [&](const YoloTable& table) {
    return table.is_list() || context.allows_classes(table.classes());
  });
  // At some sizes, a head's columns are as many as the cells of a rarer pyramid.
  const std::int64_t usual = count_cells(input, std::array{8, 16, 32});
  narrow(kByShape, [&](const YoloTable& table) {
    return table.is_list() || table.rows == usual || table.columns != usual;
  });
  if (options.layout == OutputLayout::v8) {
    // With as many boxes as columns, it is the one that Ultralytics exports.
    prefer(tables, [](const YoloTable& table) { return table.rows >= table.columns; });
    options.layout = tables.front().layout;
    return;
  }
  // A short table of rows that fits no grid is likelier a list of some other order.
  const auto is_doubtful = [&](const YoloTable& table) {
    return !fits_grid(table, input) && table.layout != OutputLayout::v8 &&
           table.rows <= kLongestUsualList;
  };
  if (!fits_grid(tables.front(), input)) {
    narrow(kByShape, [](const YoloTable& table) { return table.rows > table.columns; });
  }
  if (tables.size() > 1 || is_doubtful(tables.front())) {
    settler.fail_ambiguous(
        index,
        "that does not tell its YOLO layout: set decode.layout to v5, v8, v8-transposed, "
        "end-to-end or v7");
  }
  settler.decide(tables.front().layout, source);
}

}  // namespace foveal
