// Which output of an earlier stage each input of a later one is.

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/onnx.h"
#include "pipeline/stages/handover.h"

namespace foveal {
namespace {

std::string tensor_words(const TensorInfo& tensor) {
  return fmt::format("'{}' {} {}", tensor.name, name(tensor.dtype), describe(tensor.shape));
}

bool is_onnx_stage(const LoadedStage& stage) {
  return detect_model_format(stage.model) == ModelFormat::onnx;
}

/// The ways in which `given` can have the shape `wanted`, the plainest first.
std::vector<Transpose> fitting_turns(const Shape& given, const Shape& wanted) {
  // A runtime gives no axes for a tensor whose rank it does not know.
  if (given.empty() || wanted.empty()) {
    return {Transpose::none};
  }
  std::vector turns{Transpose::none, Transpose::to_nchw, Transpose::to_nhwc};
  // With three axes, both ways are one.
  turns.resize(std::clamp<std::size_t>(given.size() - 1, 1, 3));
  std::erase_if(turns, [&](Transpose turn) {
    return !std::ranges::equal(transposed(given, turn), wanted, [](std::int64_t a, std::int64_t b) {
      return a < 0 || b < 0 || a == b;
    });
  });
  return turns;
}

/// `wanted` for a batch of one, if a compiler has only added or removed axes of length 1.
std::optional<Shape> with_other_rank(Shape given, Shape wanted) {
  if (!wanted.empty() && wanted[0] < 0) {
    wanted[0] = 1;
  }
  Shape long_axes = wanted;
  std::erase(long_axes, 1);
  std::erase(given, 1);
  return given == long_axes && std::ranges::count(given, -1) == 0 ? std::optional(wanted)
                                                                  : std::nullopt;
}

bool can_fill(const TensorInfo& output, const TensorInfo& input) {
  return !fitting_turns(output.shape, input.shape).empty() ||
         with_other_rank(output.shape, input.shape);
}

/// No runtime of ONNX tells it, but the QuantizeLinear or DequantizeLinear in the file does.
std::optional<Quantization> steps_of(const TensorInfo& tensor, const LoadedStage& stage) {
  if (tensor.dtype == DType::f32 || tensor.dtype == DType::f16) {
    return std::nullopt;
  }
  if (tensor.quantization || !is_onnx_stage(stage)) {
    return tensor.quantization;
  }
  const Graph graph = read_onnx_graph(stage.model);
  const auto found = std::ranges::find(graph.tensors, tensor.name, &GraphTensor::name);
  return found == graph.tensors.end() ? std::nullopt : found->quantization;
}

class Linker {
 public:
  Linker(std::span<const LoadedStage> earlier, const LoadedStage& taker)
      : earlier_(earlier), taker_(taker), inputs_(taker.loaded->info().inputs) {}

  std::vector<StageLink> link() {
    std::vector<std::optional<StageLink>> named(inputs_.size());
    std::ranges::transform(inputs_, named.begin(), [&](auto& input) { return by_name(input); });
    std::vector<StageLink> links;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const std::optional<StageLink>& known = named[i];
      links.push_back(known ? *known : by_shape(inputs_[i]));
      const std::vector turns = fitting_turns(source(links[i]).shape, inputs_[i].shape);
      if (turns.size() == 1 && inputs_[i].shape.size() >= 4) {
        evident_.emplace(links[i].stage, turns[0]);
      }
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      match_axes(inputs_[i], links[i]);
      match_elements(inputs_[i], links[i]);
    }
    return links;
  }

 private:
  [[nodiscard]] const TensorInfo& source(const StageLink& link) const {
    return earlier_[link.stage].gives[link.output];
  }

  [[noreturn]] void refuse(const TensorInfo& input, const StageLink& link,
                           std::string_view problem) const {
    fail(ErrorCode::bad_recipe, "stage {} takes {}, and stage {} gives {}{}", earlier_.size() + 1,
         tensor_words(input), link.stage + 1, tensor_words(source(link)), problem);
  }

  std::optional<StageLink> by_name(const TensorInfo& input) {
    for (std::size_t stage = earlier_.size(); stage-- > 0;) {
      const std::vector<TensorInfo>& gives = earlier_[stage].gives;
      const auto found = std::ranges::find(gives, input.name, &TensorInfo::name);
      if (found != gives.end() && !input.name.empty()) {
        taken_.insert(&*found);
        return StageLink{stage, static_cast<std::size_t>(found - gives.begin())};
      }
    }
    return std::nullopt;
  }

  StageLink by_shape(const TensorInfo& input) {
    const std::vector<TensorInfo>& gives = earlier_.back().gives;
    std::vector<std::size_t> fitting;
    std::vector<std::string> listed;
    for (std::size_t i = 0; i < gives.size(); ++i) {
      listed.push_back(tensor_words(gives[i]));
      if (!taken_.contains(&gives[i]) && can_fill(gives[i], input)) {
        fitting.push_back(i);
      }
    }
    if (fitting.size() != 1) {
      fail(ErrorCode::bad_recipe,
           "stage {0} takes {1}, and no earlier stage gives that name. Stage {2} gives {3}; {4}",
           earlier_.size() + 1, tensor_words(input), earlier_.size(), fmt::join(listed, ", "),
           fitting.empty()
               ? "none that is left has its shape, so check that both are parts of one model"
               : fmt::format("several have its shape, so set stage.{}.outputs to the names that "
                             "they had, in this order",
                             earlier_.size()));
    }
    taken_.insert(&gives[fitting[0]]);
    return {earlier_.size() - 1, fitting[0]};
  }

  /// Where several ways fit: the recipe's, none between ONNX files, or that of the other outputs.
  [[nodiscard]] Transpose settle(const TensorInfo& input, const StageLink& link,
                                 std::vector<Transpose> turns) const {
    const LoadedStage& giver = earlier_[link.stage];
    Transpose meant = giver.transpose;
    if (meant == Transpose::automatic && is_onnx_stage(giver) && is_onnx_stage(taker_)) {
      meant = Transpose::none;
    } else if (meant == Transpose::to_nhwc && input.shape.size() == 3) {
      meant = Transpose::to_nchw;
    }
    std::erase_if(turns, [&](Transpose turn) {
      return meant == Transpose::automatic ? !evident_.contains({link.stage, turn}) : turn != meant;
    });
    if (turns.size() != 1) {
      refuse(input, link,
             fmt::format(", which fits with its channels first or last; set stage.{}.transpose to "
                         "none, to-nchw or to-nhwc",
                         link.stage + 1));
    }
    return turns[0];
  }

  void match_axes(const TensorInfo& input, StageLink& link) const {
    const std::vector turns = fitting_turns(source(link).shape, input.shape);
    if (!turns.empty()) {
      link.transpose = turns.size() == 1 ? turns[0] : settle(input, link, turns);
      return;
    }
    link.shape = with_other_rank(source(link).shape, input.shape);
    if (!link.shape) {
      refuse(input, link, "; check that both are parts of one model");
    }
  }

  void match_elements(const TensorInfo& input, StageLink& link) const {
    const LoadedStage& giver = earlier_[link.stage];
    // The file knows it by its own name.
    const TensorInfo& output = giver.loaded->info().outputs[link.output];
    link.from = steps_of(output, giver);
    link.to = steps_of(input, taker_);
    const auto holds_reals = [](DType dtype, const std::optional<Quantization>& steps) {
      return dtype == DType::f32 || dtype == DType::f16 || (steps && size_of(dtype) <= 2);
    };
    if (holds_reals(output.dtype, link.from) && holds_reals(input.dtype, link.to)) {
      return;
    }
    link.from = link.to = std::nullopt;
    // Compilers narrow indices to 32 bits.
    if (output.dtype != input.dtype && (output.dtype != DType::i32 || input.dtype != DType::i64)) {
      refuse(input, link, ", and no scale says what the integers stand for");
    }
  }

  std::span<const LoadedStage> earlier_;
  const LoadedStage& taker_;
  const std::vector<TensorInfo>& inputs_;
  std::set<const TensorInfo*> taken_;
  /// For each stage, the ways that its feature maps alone call for.
  std::set<std::pair<std::size_t, Transpose>> evident_;
};

}  // namespace

std::vector<StageLink> link_stage(std::span<const LoadedStage> earlier, const LoadedStage& taker) {
  return Linker(earlier, taker).link();
}

}  // namespace foveal
