#pragma once

// What all detectors share.

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tasks/detection/extras.h"
#include "tasks/settler.h"

namespace foveal {

/// Checks the boxes that a frame gives, suppresses overlaps, and maps the rest to the frame.
class BoxDecoder : public Decoder {
 public:
  explicit BoxDecoder(const DecodeContext& context, const ExtrasPlan& extras = {})
      : context_(context), threshold_(context.options.threshold()), extras_(extras.make(context)) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry, Result& result) final;

 protected:
  [[nodiscard]] const DecodeContext& context() const { return context_; }
  [[nodiscard]] const DecodeOptions& options() const { return context_.options; }
  [[nodiscard]] float threshold() const { return threshold_; }
  [[nodiscard]] const Extras& extras() const { return *extras_; }

  /// `values` are in the options' order and unit. `row` is for the extras.
  void add(const std::array<float, 4>& values, float score, int class_id, std::int64_t row = 0);

 private:
  /// Calls `add` for each box above the threshold.
  virtual void collect(std::span<const TensorView> outputs, Size input) = 0;
  /// Those of a box that was added. They hold until the next call.
  virtual std::span<const float> extra_values(std::int64_t /*row*/) { return {}; }

  [[nodiscard]] Box in_pixels(const std::array<float, 4>& values) const;
  /// Throws if the model's values cannot be what the options say.
  void check_box(const Box& box, const std::array<float, 4>& values) const;
  void find_full_lists();
  void drop_unreported();
  std::span<const Box> boxes_to_suppress();
  void note_full_list(float lowest_score, std::int64_t size);

  DecodeContext context_;
  float threshold_;
  std::unique_ptr<Extras> extras_;
  Size input_;
  std::array<float, 2> unit_{};
  std::vector<Box> boxes_;
  std::vector<Box> spaced_boxes_;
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

/// The same for a list that is this output, with a row for each box. `is_padded` if it is known to
/// have one length.
void settle_listed_rows(Settler& settler, std::size_t index, bool is_padded);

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
