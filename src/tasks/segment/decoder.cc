#include "tasks/segment/decoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/tensors.h"
#include "ops/regions/scan.h"
#include "results/blobs.h"
#include "results/detections.h"
#include "results/mask_painter.h"
#include "tasks/activation.h"
#include "tasks/outputs.h"

namespace foveal::tasks::segment {
namespace {

class SegmentDecoder final : public Decoder {
 public:
  SegmentDecoder(const DecodeContext& context, Upsample upsample)
      : context_(context),
        upsample_(upsample),
        output_(context, context.options.facts.outputs[0]) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    output_.load(outputs);
    const std::optional shape = MapShape::over(output_.tensor().shape, context_.options.layout);
    if (!shape) {
      output_.refuse(kMaskOutputs);
    }
    winners_.resize(output_.values().size() / shape->channels);
    regions_.clear();
    const std::vector<std::int64_t> pixels = context_.options.layout == OutputLayout::class_map
                                                 ? paint_classes(shape->size, geometry, result.mask)
                                                 : paint_scores(*shape, geometry, result.mask);
    for (std::size_t winner = 0; winner < pixels.size(); ++winner) {
      if (const std::uint16_t class_id = classes_[winner];
          pixels[winner] > 0 && class_id != kNoClass) {
        result.segments.push_back({class_id, context_.label(class_id), pixels[winner]});
      }
    }
    result.background = context_.options.background;
    std::ranges::sort(result.segments, {},
                      [](const Segment& one) { return std::pair(-one.pixels, one.class_id); });
    if (context_.options.facts.finds_blobs) {
      replace_with_blobs(result);
    }
  }

 private:
  void replace_with_blobs(Result& result) {
    const Image mask = std::exchange(result.mask, {});
    const bool has_regions = !regions_.empty();
    for (const Segment& segment : std::exchange(result.segments, {})) {
      if (!has_regions && segment.class_id != result.background) {
        regions_.push_back(
            {segment.class_id, segment.label, ops::region_where(mask, segment.class_id)});
      }
    }
    std::erase_if(regions_,
                  [&](const ClassRegion& one) { return one.class_id == result.background; });
    result.background.reset();
    result.detections = find_blobs(regions_, context_.options.max_detections);
    result.full_list = full_at(result.detections, context_.options.max_detections);
  }

  /// Leaves the pixels of the classes that are not reported without one.
  void hide_unreported() {
    const DecodeOptions& options = context_.options;
    std::ranges::replace_if(
        classes_, [&](int id) { return !options.reports(id) && id != options.background; },
        kNoClass);
  }

  /// Each winner is the class of its own number.
  Image begin_mask(int classes, Size frame) {
    classes_.resize(classes);
    std::iota(classes_.begin(), classes_.end(), 0);
    return Image(
        {PixelFormat::gray, frame.width, frame.height, classes > 255 ? DType::u16 : DType::u8});
  }

  std::vector<std::int64_t> paint_classes(Size size, const Geometry& geometry, Image& mask) {
    const std::span<const float> values = output_.values();
    const auto [lowest, highest] = std::ranges::minmax(values);
    const bool are_in_range = lowest >= 0 && highest <= kMostMaskClasses;
    if (are_in_range) {
      std::ranges::copy(values, winners_.begin());
    }
    if (!are_in_range || !std::ranges::equal(winners_, values)) {
      output_.refuse(fmt::format(
          "its values are no class numbers from 0 to {}: check decode.layout", kMostMaskClasses));
    }
    context_.require_label(static_cast<int>(highest));
    const int labels = std::min<int>(std::ssize(context_.labels), kMostMaskClasses);
    mask = begin_mask(std::max(static_cast<int>(highest) + 1, labels), geometry.frame);
    hide_unreported();
    return paint_mask({size, winners_, classes_}, geometry, mask);
  }

  std::vector<std::int64_t> paint_scores(const MapShape& shape, const Geometry& geometry,
                                         Image& mask) {
    const DecodeOptions& options = context_.options;
    if (options.facts.has_probabilities) {
      output_.require_scores(output_.values());
    }
    const bool is_packed = options.layout == OutputLayout::nhwc;
    CellScores scores{output_.values().data(), shape.channels, is_packed ? shape.channels : 1,
                      is_packed ? 1 : std::ssize(winners_)};
    if (shape.channels == 1 || options.multi_label == MultiLabel::yes) {
      scores.floor = before_activation(options.activation, options.threshold());
    }
    mask = begin_mask(shape.channels, geometry.frame);
    classes_.push_back(kNoClass);
    if (shape.channels == 1) {
      classes_ = {1, 0};
    }
    hide_unreported();
    std::vector<std::int64_t> pixels = paint(scores, shape.size, classes_, geometry, mask);
    if (shape.channels > 1 && options.multi_label == MultiLabel::yes) {
      count_overlaps(scores, shape.size, geometry, pixels);
    }
    return pixels;
  }

  std::vector<std::int64_t> paint(const CellScores& scores, Size size,
                                  std::span<const std::uint16_t> classes, const Geometry& geometry,
                                  const Image& mask) {
    find_winners(scores, winners_);
    const bool blends = upsample_ == Upsample::bilinear;
    return paint_mask({size, winners_, classes, blends ? &scores : nullptr}, geometry, mask);
  }

  /// The mask shows one class for a pixel, but each that is above the threshold there counts it.
  void count_overlaps(const CellScores& scores, Size size, const Geometry& geometry,
                      std::vector<std::int64_t>& pixels) {
    std::vector<std::pair<int, CellScores>> present;
    for (int channel = 0; channel < scores.channels; ++channel) {
      CellScores alone = scores;
      alone.values += channel * scores.channel_step;
      alone.channels = 1;
      find_winners(alone, winners_);
      if (std::ranges::count(winners_, 0) > 0) {
        present.emplace_back(channel, alone);
      }
    }
    if (present.size() > 1) {
      const Image own({PixelFormat::gray, geometry.frame.width, geometry.frame.height});
      for (const auto& [channel, alone] : present) {
        pixels[channel] = paint(alone, size, std::array<std::uint16_t, 2>{1, 0}, geometry, own)[0];
        if (context_.options.facts.finds_blobs && classes_[channel] != kNoClass) {
          regions_.push_back({channel, context_.label(channel), ops::region_where(own, 1)});
        }
      }
    }
  }

  DecodeContext context_;
  Upsample upsample_;
  FloatOutput output_;
  std::vector<std::uint16_t> winners_;
  /// The class of each winner.
  std::vector<std::uint16_t> classes_;
  /// For blobs. Where classes overlap, the mask cannot give them.
  std::vector<ClassRegion> regions_;
};

}  // namespace

std::optional<MapShape> MapShape::over(const Shape& shape, OutputLayout layout) {
  Shape own = shape;
  if (layout == OutputLayout::class_map && own.size() >= 4 && own.back() == 1) {
    own.pop_back();
  }
  const bool has_channels = own.size() >= 4 && layout != OutputLayout::class_map;
  const std::optional axes = last_axes(own, has_channels ? 3 : 2);
  if (!axes || element_count(own) == 0 || std::ranges::max(*axes) > kMostMaskClasses) {
    return std::nullopt;
  }
  const auto axis = [&](int i) { return static_cast<int>((*axes)[i]); };
  if (has_channels && layout == OutputLayout::nchw) {
    return MapShape{{axis(2), axis(1)}, axis(0)};
  }
  return MapShape{{axis(1), axis(0)}, has_channels ? axis(2) : 1};
}

MakeDecoder mask_decoder(Upsample upsample) { return decoder_of<SegmentDecoder>(upsample); }

}  // namespace foveal::tasks::segment
