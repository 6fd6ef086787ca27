#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tasks/detection/box_decoder.h"
#include "tasks/outputs.h"

namespace foveal {

/// For a model with one output of boxes, [1,N,4], and one with a row of scores for each box.
class ScoredBoxDecoder : public BoxDecoder {
 public:
  /// `expected` tells of the shapes in an error.
  ScoredBoxDecoder(const DecodeContext& context, std::string_view expected,
                   const ExtrasPlan& extras = {})
      : BoxDecoder(context, extras),
        expected_(expected),
        boxes_(context, context.options.facts.outputs[0]),
        scores_(context, context.options.facts.outputs[1]) {}

 private:
  /// Gets the scores after their activation.
  virtual void collect_row(std::int64_t row, const std::array<float, 4>& box,
                           std::span<const float> scores) = 0;

  void collect(std::span<const TensorView> outputs, Size input) final;

  std::string_view expected_;
  FloatOutput boxes_;
  FloatOutput scores_;
  std::vector<float> row_;
};

/// Sorts the two outputs in `facts.outputs`, and returns the scores in a row.
std::int64_t settle_scored_boxes(Settler& settler, std::string_view expected);

}  // namespace foveal
