#include "bringup/teach/layers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ops/neighbours/index.h"

namespace foveal::teach {
namespace {

constexpr int kFewestChannels = 16;
constexpr int kFinestStride = 4;
constexpr int kCoarsestStride = 32;

std::optional<bank::Layer> layer_of(std::int64_t channels, std::int64_t height, std::int64_t width,
                                    Size input) {
  // Convolutions without padding lose a few cells.
  constexpr double kMostSkew = 1.2;
  const double across = static_cast<double>(input.width) / static_cast<double>(width);
  const double down = static_cast<double>(input.height) / static_cast<double>(height);
  const auto [least, most] = std::minmax(across, down);
  if (channels < 1 || std::min(width, height) < 2 || most > kMostSkew * least ||
      least < kFinestStride / kMostSkew || most > kCoarsestStride * kMostSkew) {
    return std::nullopt;
  }
  return bank::Layer{static_cast<int>(channels),
                     {static_cast<int>(width), static_cast<int>(height)}};
}

/// A tensor with features, where the graph makes it.
struct Tap {
  std::string name;
  /// A power of two.
  int stride;
  bool is_usable;
  /// It is a residual sum, or such a sum's activation.
  bool ends_block;
  bool is_tokens;
  /// The places of the node that makes it, and of the last that reads it.
  std::size_t made;
  std::size_t last_read;
};

/// Those on the way down from the input, and not a decoder's on the way up.
std::vector<Tap> taps_in(std::span<const NodeOutput> nodes, Size input) {
  std::map<std::string, std::size_t> last_reads;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].node->reads()) {
      last_reads[name] = i;
    }
  }
  std::vector<Tap> taps;
  std::set<std::string> maps;
  std::set<std::string> sums;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto& [node, shape] = nodes[i];
    const std::optional layer = as_layer(shape, input);
    if (!layer) {
      continue;
    }
    const std::string& name = node->outputs.front();
    const bool is_sum =
        node->type == "Add" &&
        std::ranges::all_of(node->inputs, [&](const auto& one) { return maps.contains(one); });
    const bool follows_sum = node->type.ends_with("Relu") && sums.contains(node->inputs.front());
    maps.insert(name);
    if (is_sum) {
      sums.insert(name);
    }
    const int stride = 1 << std::lround(std::log2(1.0 * input.width / layer->grid.width));
    if (taps.empty() || stride >= taps.back().stride) {
      const bool is_usable = layer->channels >= kFewestChannels &&
                             layer->channels <= ops::kMostDimensions &&
                             node->type != "QuantizeLinear";
      taps.push_back(
          {name, stride, is_usable, is_sum || follows_sum, shape.size() == 3, i, last_reads[name]});
    }
  }
  return taps;
}

/// Those of one stride that no other passes by, so that they hold all that the stage has found.
/// Where some end a block, only those.
std::vector<Tap> bottlenecks(std::span<const Tap> taps, int stride) {
  std::vector<Tap> found;
  std::size_t passed_until = 0;
  for (const Tap& tap : taps) {
    if (tap.stride == stride) {
      if (tap.is_usable && passed_until <= tap.made) {
        found.push_back(tap);
      }
      passed_until = std::max(passed_until, tap.last_read);
    }
  }
  if (std::ranges::any_of(found, &Tap::ends_block)) {
    std::erase_if(found, [](const Tap& tap) { return !tap.ends_block; });
  }
  return found;
}

}  // namespace

std::optional<bank::Layer> as_layer(const Shape& shape, Size input) {
  constexpr int kMostOtherTokens = 8;
  if (shape.size() == 4 && shape[0] == 1) {
    const std::optional planar = layer_of(shape[1], shape[2], shape[3], input);
    return planar ? planar : layer_of(shape[3], shape[1], shape[2], input);
  }
  for (int patch = kFinestStride; shape.size() == 3 && shape[0] == 1 && patch <= kCoarsestStride;
       ++patch) {
    const std::int64_t width = input.width / patch;
    const std::int64_t height = input.height / patch;
    if (const std::int64_t others = shape[1] - width * height;
        others >= 0 && others <= kMostOtherTokens) {
      return layer_of(shape[2], height, width, input);
    }
  }
  return std::nullopt;
}

std::vector<std::string> choose_layers(std::span<const NodeOutput> nodes, Size input) {
  const std::vector taps = taps_in(nodes, input);
  std::vector<std::vector<Tap>> stages;
  for (const int stride : {8, 16, kFinestStride, kCoarsestStride}) {
    const bool is_wanted = stride == 8 || stride == 16 || stages.empty();
    if (std::vector stage = bottlenecks(taps, stride); is_wanted && !stage.empty()) {
      stages.push_back(std::move(stage));
    }
  }
  if (stages.size() == 1 && stages[0].size() > 2 && stages[0].back().is_tokens) {
    const std::vector<Tap>& blocks = stages[0];
    return {blocks[blocks.size() / 3].name, blocks[2 * blocks.size() / 3].name};
  }
  std::vector<std::string> names(stages.size());
  std::ranges::transform(stages, names.begin(),
                         [](const auto& stage) { return stage.back().name; });
  return names;
}

}  // namespace foveal::teach
