#pragma once

// What all detectors share.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "tasks/settler.h"

namespace foveal {

/// Checks the boxes that a frame gives, suppresses overlaps, and maps the rest to the frame.
class BoxDecoder : public Decoder {
 public:
  explicit BoxDecoder(const DecodeContext& context)
      : context_(context), threshold_(context.options.threshold()) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry, Result& result) final;

 protected:
  [[nodiscard]] const DecodeContext& context() const { return context_; }
  [[nodiscard]] const DecodeOptions& options() const { return context_.options; }
  [[nodiscard]] float threshold() const { return threshold_; }

  /// `values` are in the options' order and unit. `row` is for `add_attributes`.
  void add(const std::array<float, 4>& values, float score, int class_id, std::int64_t row = 0);

 private:
  /// Calls `add` for each box above the threshold.
  virtual void collect(std::span<const TensorView> outputs, Size input) = 0;
  /// Gives a box that suppression has kept what else its row holds, in the input's pixels.
  virtual void add_attributes(std::int64_t /*row*/, Size /*input*/, Detection& /*detection*/) {}

  [[nodiscard]] Box in_pixels(const std::array<float, 4>& values) const;
  /// Throws if the model's values cannot be what the options say.
  void check_box(const Box& box, const std::array<float, 4>& values) const;
  void find_full_lists();
  void note_full_list(float lowest_score, std::int64_t size);

  DecodeContext context_;
  float threshold_;
  Size input_;
  std::vector<Box> boxes_;
  std::vector<float> scores_;
  std::vector<int> classes_;
  std::vector<std::int64_t> rows_;
  std::optional<FullList> full_list_;
};

/// Fills the boxes, and takes the keys that every detector honours. A detector has a score for each
/// class by itself, so unless `may_softmax`, that activation is refused.
void settle_detector(Settler& settler, bool may_softmax = false);

/// For a model that has chosen its boxes itself. They are suppressed again only if a key asks.
void settle_list(Settler& settler, std::size_t output);

/// For a decoder that computes its boxes from a grid's cells, in this order and in pixels.
void settle_grid_boxes(Settler& settler, BoxOrder order);

/// The four values of each box among an output's.
using BoxReader =
    std::function<std::vector<std::array<float, 4>>(const Shape&, std::span<const float>)>;

/// By the boxes of probe runs. If they show none, `usual` is assumed.
void settle_unit(Settler& settler, std::size_t output, Coordinates usual,
                 const BoxReader& read_boxes);

/// The same for an output that holds only boxes.
void settle_unit(Settler& settler, std::size_t output, Coordinates usual);

}  // namespace foveal
