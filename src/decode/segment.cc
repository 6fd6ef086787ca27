#include <algorithm>
#include <cmath>

#include "decode/kinds.h"
#include "decode/mask.h"
#include "decode/outputs.h"

namespace foveal {
namespace {

constexpr std::string_view kMaskOutputs =
    "decode.type segment needs scores [1,classes,H,W] or [1,H,W,classes], or classes [1,H,W]";
constexpr int kMostClasses = 65535;

/// How an output is laid over the input.
struct MapShape {
  Size size;
  int channels;
  bool channels_last;
};

class SegmentDecoder final : public Decoder {
 public:
  explicit SegmentDecoder(const DecodeContext& context)
      : context_(context), output_(context, choose_outputs(context, 1)[0]) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    output_.load(outputs);
    const MapShape shape = find_shape(geometry.tensor);
    map_.resize(output_.values().size() / shape.channels);
    const int classes = shape.channels > 1 ? take_best(shape) : take_single();
    FrameMask mask = map_to_frame(map_, shape.size, classes, geometry);
    result.mask = std::move(mask.image);
    for (int class_id = 0; class_id < classes; ++class_id) {
      if (mask.pixels[class_id] > 0) {
        result.segments.push_back({class_id, context_.label(class_id), mask.pixels[class_id]});
      }
    }
    std::ranges::stable_sort(result.segments, std::greater(), &Segment::pixels);
  }

 private:
  /// Of the two ways to read four axes, takes the one whose map has the input's proportions.
  [[nodiscard]] MapShape find_shape(Size input) const {
    const bool has_channels = output_.tensor().shape.size() >= 4;
    const auto axes = output_.axes(has_channels ? 3 : 2, kMaskOutputs);
    if (output_.values().empty() || std::ranges::max(axes) > kMostClasses) {
      output_.refuse(kMaskOutputs);
    }
    const auto axis = [&](int i) { return static_cast<int>(axes[i]); };
    if (!has_channels) {
      return {{axis(1), axis(0)}, 1, false};
    }
    const auto misfit = [&](const MapShape& shape) {
      const double zoom_x = static_cast<double>(shape.size.width) / input.width;
      const double zoom_y = static_cast<double>(shape.size.height) / input.height;
      return std::abs(std::log(zoom_x / zoom_y));
    };
    return std::ranges::min(
        {MapShape{{axis(2), axis(1)}, axis(0), false}, MapShape{{axis(1), axis(0)}, axis(2), true}},
        {}, misfit);
  }

  int take_best(const MapShape& shape) {
    context_.require_classes(shape.channels);
    const std::span<const float> values = output_.values();
    if (shape.channels_last) {
      for (std::size_t i = 0; i < map_.size(); ++i) {
        const auto scores = values.subspan(i * shape.channels, shape.channels);
        map_[i] = std::ranges::max_element(scores) - scores.begin();
      }
      return shape.channels;
    }
    best_.assign(map_.size(), -INFINITY);
    std::ranges::fill(map_, 0);
    for (int channel = 0; channel < shape.channels; ++channel) {
      const float* scores = &values[channel * map_.size()];
      for (std::size_t i = 0; i < map_.size(); ++i) {
        map_[i] = scores[i] > best_[i] ? channel : map_[i];
        best_[i] = std::max(best_[i], scores[i]);
      }
    }
    return shape.channels;
  }

  /// One channel holds class numbers if it is of integers, and otherwise the foreground's score.
  int take_single() {
    const std::span<const float> values = output_.values();
    const DType dtype = output_.tensor().dtype;
    const auto [lowest, highest] = std::ranges::minmax(values);
    if (dtype != DType::f32 && dtype != DType::f16 && dtype != DType::f64 &&
        !output_.tensor().quantization) {
      if (lowest < 0 || highest >= kMostClasses) {
        output_.refuse("its class numbers are not from 0 to 65534");
      }
      std::ranges::copy(values, map_.begin());
      return std::max<int>(highest + 1, std::min<int>(std::ssize(context_.labels), kMostClasses));
    }
    const Activation activation = context_.options.activation;
    const bool logits = activation == Activation::automatic ? lowest < 0 || highest > 1.001F
                                                            : activation != Activation::none;
    const float score = context_.options.threshold();
    const float threshold = logits ? std::log(score / (1 - score)) : score;
    std::ranges::transform(values, map_.begin(), [&](float value) { return value > threshold; });
    return 2;
  }

  DecodeContext context_;
  FloatOutput output_;
  std::vector<std::uint16_t> map_;
  std::vector<float> best_;
};

}  // namespace

std::unique_ptr<Decoder> make_segment_decoder(const DecodeContext& context) {
  return std::make_unique<SegmentDecoder>(context);
}

}  // namespace foveal
