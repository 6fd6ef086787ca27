#include "tasks/outputs.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "ops/cpu/scores.h"
#include "tasks/activation.h"

namespace foveal {

std::string list_outputs(const std::vector<TensorInfo>& outputs) {
  std::string text;
  for (const TensorInfo& output : outputs) {
    text += fmt::format("{}'{}' {}", text.empty() ? "" : ", ", output.name, describe(output.shape));
  }
  return text;
}

std::vector<std::size_t> choose_outputs(const DecodeContext& context, std::size_t count) {
  const std::vector<TensorInfo>& outputs = context.outputs;
  std::vector<std::size_t> chosen(context.options.outputs.empty() ? outputs.size() : 0);
  std::iota(chosen.begin(), chosen.end(), 0);
  for (const std::string& name : context.options.outputs) {
    const auto found = std::ranges::find(outputs, name, &TensorInfo::name);
    if (found == outputs.end()) {
      fail(ErrorCode::bad_recipe, "decode.outputs names '{}', but the model has {}", name,
           list_outputs(outputs));
    }
    chosen.push_back(found - outputs.begin());
  }
  if (count != 0) {
    require_output_count(context, chosen.size(), count);
  }
  return chosen;
}

void require_output_count(const DecodeContext& context, std::size_t chosen, std::size_t count) {
  if (chosen != count) {
    fail(ErrorCode::bad_recipe,
         "this decode.type reads {} of a model's outputs, not {}; the model has {}. Change the "
         "type, or choose with decode.outputs",
         count, chosen, list_outputs(context.outputs));
  }
}

std::vector<std::size_t> boxes_then_scores(const DecodeContext& context,
                                           std::vector<std::size_t> order) {
  require_output_count(context, order.size(), 2);
  if (!context.options.outputs.empty()) {
    return order;
  }
  const auto likeness = [&](std::size_t index) {
    const TensorInfo& output = context.outputs[index];
    return std::pair(
        !output.shape.empty() && output.shape.back() == 4,
        lowercase(output.name).find("box") != std::string::npos || output.name == "dets");
  };
  if (likeness(order[0]) == likeness(order[1])) {
    fail(ErrorCode::bad_recipe,
         "cannot tell whether '{}' or '{}' holds the boxes; set decode.outputs to [boxes, scores]",
         context.outputs[order[0]].name, context.outputs[order[1]].name);
  }
  std::ranges::sort(order, std::greater(), likeness);
  return order;
}

void FloatOutput::load(std::span<const TensorView> outputs) {
  tensor_ = &outputs[index_];
  values_ = as_floats(*tensor_, scratch_);
  if (ops::has_nan(values_)) {
    fail(
        ErrorCode::runtime_failed,
        "the model's output '{}' holds NaN; check the normalisation, and an f16 model for overflow",
        name_);
  }
}

std::span<const std::int64_t> FloatOutput::axes(std::size_t count,
                                                std::string_view expected) const {
  const std::optional last = last_axes(tensor_->shape, count);
  if (!last) {
    refuse(expected);
  }
  return *last;
}

void FloatOutput::require_scores(std::span<const float> scores) const {
  if (!are_scores(scores)) {
    refuse_score(name_, *std::ranges::find_if_not(scores, is_score));
  }
}

std::optional<std::span<const std::int64_t>> last_axes(const Shape& shape, std::size_t count) {
  const std::span<const std::int64_t> axes = shape;
  if (axes.size() < count || std::ranges::any_of(axes.first(axes.size() - count),
                                                 [](std::int64_t axis) { return axis != 1; })) {
    return std::nullopt;
  }
  return axes.last(count);
}

void refuse_shape(std::string_view name, const Shape& shape, std::string_view expected) {
  fail(ErrorCode::bad_recipe, "the model's output '{}' is {}, but {}", name, describe(shape),
       expected);
}

void refuse_score(std::string_view name, float value) {
  fail(ErrorCode::bad_recipe,
       "the model's output '{}' has the score {:.4g}, which is no probability; if it holds logits, "
       "set decode.activation, and otherwise check decode.type and decode.layout",
       name, value);
}

std::optional<int> as_class_number(float value, const TensorView& tensor) {
  constexpr float kMostClasses = 1e6F;
  const float tolerance = std::max(1e-4F, tensor.quantization ? tensor.quantization->scale / 2 : 0);
  const float nearest = std::round(value);
  const bool is_one =
      nearest >= 0 && nearest <= kMostClasses && std::abs(value - nearest) <= tolerance;
  return is_one ? std::optional(static_cast<int>(nearest)) : std::nullopt;
}

}  // namespace foveal
