#include "bringup/compare/layer_pairs.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bringup/compare/verdict.h"
#include "core/text.h"

namespace foveal::compare {
namespace {

using dump::Layer;
using LayersByName = std::map<std::string_view, const Layer*>;

LayersByName inner_layers_of(const dump::Source& source) {
  LayersByName layers;
  for (const Layer& layer : source.layers) {
    if (!layer.is_output) {
      layers[layer.name] = &layer;
    }
  }
  return layers;
}

/// Some operators include their activation. Where the other model has the two apart and this name
/// on the first, it gives the second.
Layer with_activation(const Layer& layer, const dump::Source& source, const LayersByName& others) {
  constexpr auto kFusing =
      std::to_array<std::string_view>({"CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV",
                                       "FULLY_CONNECTED", "ADD", "SUB", "MUL", "QLinearConv"});
  const Layer* next = &layer + 1;
  const bool is_split = next != source.layers.data() + source.layers.size() && !next->is_output &&
                        (next->type == "Relu" || next->type == "Clip") &&
                        !others.contains(next->name) &&
                        std::ranges::count(kFusing, others.at(layer.name)->type) > 0;
  return is_split ? *next : layer;
}

/// The outputs of a sample's two sides, as they were captured and with layers exposed.
struct OutputTallies {
  void add(const LayerSample& sample, std::span<const Tensor> exposed_a,
           std::span<const Tensor> exposed_b) {
    const std::vector<NamedTensor>& a = sample.sides[0].capture.outputs;
    const std::vector<NamedTensor>& b = sample.sides[1].capture.outputs;
    const std::vector<int> pairs = pair_outputs(a, b);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (const int j = pairs[i]; j >= 0) {
        add_to(plain, a[i].tensor, b[j].tensor);
        add_to(exposed, exposed_a.empty() ? a[i].tensor : exposed_a[i],
               exposed_b.empty() ? b[j].tensor : exposed_b[j]);
      }
    }
  }

  static void add_to(Tally& tally, const Tensor& a, const Tensor& b) {
    if (const std::optional pair = align(a, b)) {
      tally.add(*pair);
    }
  }

  Tally plain;
  Tally exposed;
};

}  // namespace

LayerPairs::LayerPairs(dump::Source& a, dump::Source& b, const Options& options,
                       std::vector<std::string>& notes)
    : sides_{{{&a}, {&b}}}, memory_bytes_(options.memory_bytes) {
  const LayersByName of_a = inner_layers_of(a);
  const LayersByName of_b = inner_layers_of(b);
  if (options.layer_images == 0) {
    return;
  }
  if (of_a.empty() || of_b.empty()) {
    notes.push_back(
        fmt::format("{} shows no layers, so only the input and the outputs are compared",
                    of_a.empty() ? 'A' : 'B'));
    return;
  }
  std::vector<Layer> wanted = options.layers.empty() && options.types.empty()
                                  ? a.layers
                                  : dump::choose_layers(a.layers, options.layers, options.types);
  std::erase_if(wanted, [](const Layer& layer) { return layer.is_output; });
  for (const Layer& layer : wanted) {
    if (of_b.contains(layer.name)) {
      sides_[0].layers.push_back(with_activation(*of_a.at(layer.name), a, of_b));
      sides_[1].layers.push_back(with_activation(*of_b.at(layer.name), b, of_a));
    }
  }
  if (size() < wanted.size()) {
    notes.push_back(fmt::format("left out: {} of A's {}, for which B has none of that name",
                                wanted.size() - size(), counted(wanted.size(), "layer")));
  }
}

void LayerPairs::compare(std::span<const LayerSample> samples, bool decide, Report& report,
                         const std::function<void(std::size_t done)>& progress) {
  if (samples.empty()) {
    return;
  }
  const LayerSample& largest = *std::ranges::max_element(samples, {}, [](const LayerSample& one) {
    return one.sides[0].capture.input.tensor.bytes().size();
  });
  for (std::size_t i = 0; i < sides_.size(); ++i) {
    sides_[i].source->measure(sides_[i].layers, largest.sides[i].capture.input.tensor);
  }
  const std::size_t before = report.stages.size();
  for (std::size_t first = 0, count = 0; first < size(); first += count) {
    count = size();
    for (const Side& side : sides_) {
      count = std::min(count,
                       dump::group_size(std::span(side.layers).subspan(first), memory_bytes_ / 2));
    }
    compare_group(samples, first, count, decide, report);
    progress(first + count);
  }
  if (const std::size_t unlike = size() - (report.stages.size() - before); unlike > 0) {
    report.notes.push_back(
        fmt::format("left out: {} of integers, or of other shapes in B", counted(unlike, "layer")));
  }
}

void LayerPairs::compare_group(std::span<const LayerSample> samples, std::size_t first,
                               std::size_t count, bool decide, Report& report) {
  for (const Side& side : sides_) {
    side.source->expose(std::span(side.layers).subspan(first, count));
  }
  std::vector<Gauge> gauges;
  for (const Layer& layer : std::span(sides_[0].layers).subspan(first, count)) {
    gauges.emplace_back(Stage{.name = layer.name, .type = layer.type, .decides = decide},
                        report.limits);
  }
  OutputTallies outputs;
  for (const LayerSample& sample : samples) {
    const auto read = [&](std::size_t side) {
      const auto& [image, capture] = sample.sides[side];
      return sides_[side].source->read_layers(image, capture.input.tensor);
    };
    const dump::Source::LayerReader of_a = read(0);
    const dump::Source::LayerReader of_b = read(1);
    outputs.add(sample, of_a.outputs, of_b.outputs);
    for (std::size_t i = 0; i < count; ++i) {
      const Tensor a = of_a.layer(i);
      const Tensor b = of_b.layer(i);
      if (const auto pair =
              is_plain_integer(a) || is_plain_integer(b) ? std::nullopt : align(a, b)) {
        gauges[i].add(*pair, sample.image);
      }
    }
  }
  for (const Gauge& gauge : gauges) {
    gauge.report_to(report);
  }
  if (outputs.exposed.difference().relative < outputs.plain.difference().relative / 2) {
    exposing_mends_ = true;
  }
}

std::optional<Cause> LayerPairs::diagnose_fusion() const {
  if (!exposing_mends_) {
    return std::nullopt;
  }
  return Cause{CauseKind::fusion, 0,
               "the two agree far better with their layers exposed, so the fault is in operators "
               "that the runtime fuses",
               sides_[1].source->about.precision == "int8"
                   ? "try run.optimization = \"basic\"; on an x86 CPU without VNNI, whose int8 "
                     "kernels can overflow, quantise with reduce_range"
                   : "try run.optimization = \"basic\", or another provider"};
}

}  // namespace foveal::compare
