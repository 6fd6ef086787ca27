#include "backends/rknn/layers.h"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <sstream>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"

namespace foveal::rknn {
namespace {

using Words = std::vector<std::string>;

/// The table is documented to be there after rknn_outputs_get, so this takes the copying calls.
std::string run_for_table(const Context& context, const ModelInfo& info) {
  std::vector<std::vector<std::uint8_t>> images;
  std::vector<CopiedInput> inputs(info.inputs.size());
  for (std::uint32_t i = 0; i < inputs.size(); ++i) {
    auto& image = images.emplace_back(element_count(info.inputs[i].shape));
    inputs[i] = {i, image.data(), static_cast<std::uint32_t>(image.size()),
                 0, Type::u8,     Format::nhwc};
  }
  std::vector<CopiedOutput> outputs(info.outputs.size());
  for (std::uint32_t i = 0; i < outputs.size(); ++i) {
    outputs[i].index = i;
  }
  const Handle handle = context.handle();
  check(api().rknn_inputs_set(handle, inputs.size(), inputs.data()), "rknn_inputs_set");
  check(api().rknn_run(handle, nullptr), "rknn_run");
  check(api().rknn_outputs_get(handle, outputs.size(), outputs.data(), nullptr),
        "rknn_outputs_get");
  api().rknn_outputs_release(handle, outputs.size(), outputs.data());
  const auto table = context.ask<Text>(Query::layer_table);
  return {table.data, static_cast<std::size_t>(table.size)};
}

std::optional<double> to_number(const std::string& word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && *end == '\0' ? std::optional(value) : std::nullopt;
}

/// Cells after the time may be blank, so the name is found from the end. It reads "Type:name".
PlacedNode read_row(const Words& header, const Words& row) {
  const auto cell = [&](std::string_view title) {
    const std::size_t column = std::ranges::find(header, title) - header.begin();
    return column < std::min(header.size(), row.size()) ? row[column] : "";
  };
  const std::size_t colon = row.back().find(':');
  return {.name = colon == std::string::npos ? "" : row.back().substr(colon + 1),
          .type = cell("OpType"),
          .provider = "rknn",
          .device = lowercase(cell("Target")),
          .microseconds = to_number(cell("Time(us)"))};
}

}  // namespace

std::vector<PlacedNode> time_layers(const Context& context, const ModelInfo& info) {
  std::vector<PlacedNode> nodes;
  Words header;
  std::istringstream table(run_for_table(context, info));
  for (std::string line; std::getline(table, line);) {
    std::istringstream words(line);
    Words row(std::istream_iterator<std::string>(words), {});
    if (std::ranges::count(row, "Target") > 0) {
      header = std::move(row);
      // Some releases have titles of two words, such as "DDR Cycles".
      std::erase(header, "Cycles");
    } else if (!header.empty() && !row.empty() && to_number(row.front())) {
      nodes.push_back(read_row(header, row));
    }
  }
  if (header.empty()) {
    fail(ErrorCode::runtime_failed, "RKNN Runtime {} gave a table of layers with no column Target",
         version());
  }
  // These two only hand buffers over. They would pass for operators that fell back to the CPU.
  std::erase_if(nodes, [](const PlacedNode& node) {
    return node.type == "InputOperator" || node.type == "OutputOperator";
  });
  return nodes;
}

}  // namespace foveal::rknn
