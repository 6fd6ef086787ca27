#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/decode_context.h"

namespace foveal {

/// Their names and shapes, for a message.
std::string list_outputs(const std::vector<TensorInfo>& outputs);

/// The indices of the outputs that `decode.outputs` names, or of all. Throws unless there are
/// `count` of them; 0 allows any number.
std::vector<std::size_t> choose_outputs(const DecodeContext& context, std::size_t count);

void require_output_count(const DecodeContext& context, std::size_t chosen, std::size_t count);

/// Sorts two outputs by the recipe, by shape, or by name.
std::vector<std::size_t> boxes_then_scores(const DecodeContext& context,
                                           std::vector<std::size_t> order);

/// The last `count` axes of a shape. The ones before them must be 1, as a batch of one is;
/// otherwise nothing.
std::optional<std::span<const std::int64_t>> last_axes(const Shape& shape, std::size_t count);

/// Throws `bad_recipe`, naming an output's shape and what the decoder expected.
[[noreturn]] void refuse_shape(std::string_view name, const Shape& shape,
                               std::string_view expected);

/// The class that a value stands for, or nothing if it is no whole number that could.
std::optional<int> as_class_number(float value, const TensorView& tensor);

/// Narrows the ways to read the outputs by one clue, unless that would leave none.
template <class Reading, class Clue>
void prefer(std::vector<Reading>& readings, const Clue& holds) {
  if (std::ranges::any_of(readings, holds)) {
    std::erase_if(readings, [&](const Reading& reading) { return !std::invoke(holds, reading); });
  }
}

/// Reads one output as floats, whatever its type and strides.
class FloatOutput {
 public:
  FloatOutput(const DecodeContext& context, std::size_t index)
      : index_(index), name_(context.outputs[index].name) {}

  /// Takes this frame's values. A NaN is an error, since it would pass for "nothing found".
  void load(std::span<const TensorView> outputs);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const TensorView& tensor() const { return *tensor_; }
  [[nodiscard]] std::span<const float> values() const { return values_; }
  /// As `last_axes`, or else an error.
  [[nodiscard]] std::span<const std::int64_t> axes(std::size_t count,
                                                   std::string_view expected) const;

  [[noreturn]] void refuse(std::string_view expected) const {
    refuse_shape(name_, tensor_->shape, expected);
  }
  /// Throws `bad_recipe` unless these of its values are from 0 to 1.
  void require_scores(std::span<const float> scores) const;

 private:
  std::size_t index_;
  std::string name_;
  const TensorView* tensor_ = nullptr;
  std::span<const float> values_;
  std::vector<float> scratch_;
};

/// Throws `bad_recipe`: an output that should hold probabilities has this value.
[[noreturn]] void refuse_score(std::string_view name, float value);

}  // namespace foveal
