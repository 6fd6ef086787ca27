#include "bringup/bake/front.h"

#include <algorithm>
#include <numeric>

#include "core/formats.h"

namespace foveal::bake {
namespace {

using Name = OnnxBuilder::Name;
using Integers = OnnxBuilder::Integers;

constexpr int kChannelAxis = 1;
constexpr int kRowAxis = 2;
constexpr int kColumnAxis = 3;

Integers counting(std::int64_t first, std::int64_t count) {
  Integers indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

Name channels_first(OnnxBuilder& graph, const Name& x) { return graph.transpose(x, {0, 3, 1, 2}); }

/// Applies "Sub", say, with a value for each channel, unless they are all `neutral`.
Name per_channel(OnnxBuilder& graph, std::string_view type, const Name& x,
                 const std::array<float, 3>& values, float neutral, Layout layout) {
  if (std::ranges::count(values, values[0]) == 3) {
    return values[0] == neutral ? x : graph.apply(type, {x, graph.floats({values[0]}, {1})});
  }
  const Shape shape = layout == Layout::nchw ? Shape{1, 3, 1, 1} : Shape{1, 1, 1, 3};
  return graph.apply(type, {x, graph.floats({values.begin(), values.end()}, shape)});
}

/// The preprocessor's own three steps, so that equal pixels give equal bits.
Name finish_tensor(OnnxBuilder& graph, Name x, const PreprocessOptions& options, Layout layout) {
  const float divisor = options.divisor;
  x = per_channel(graph, "Div", x, {divisor, divisor, divisor}, 1, layout);
  x = per_channel(graph, "Sub", x, options.mean, 0, layout);
  x = per_channel(graph, "Div", x, options.std, 1, layout);
  if (layout != options.layout) {
    x = layout == Layout::nhwc ? channels_first(graph, x) : graph.transpose(x, {0, 2, 3, 1});
  }
  if (size_of(options.dtype) == 1) {
    return graph.quantize(x, options.dtype, options.quantization);
  }
  return options.dtype == DType::f16 ? graph.cast(x, DType::f16) : x;
}

/// Holds the picture on its way, as f32 NCHW.
class Front {
 public:
  Front(OnnxBuilder& graph, const ops::Plan& plan, std::int64_t batch)
      : graph_(graph),
        plan_(plan),
        frame_(plan.pixels.frame),
        orientation_(plan.pixels.orientation),
        batch_(batch),
        format_(frame_.format) {}

  Name build() {
    // TensorRT takes u8 only as an input that goes straight to a Cast.
    x_ = channels_first(graph_, graph_.cast(graph_.free_input_name(), DType::f32));
    if (is_yuv(format_)) {
      decode_yuv();
    }
    // Channels are mixed where there are the fewest samples.
    if (plan_.channels() == 1) {
      convert_channels();
    }
    if (is_linear_resize()) {
      resize();
    } else {
      resample();
    }
    if (orientation_.transposed) {
      x_ = graph_.transpose(x_, {0, 1, 3, 2});
    }
    convert_channels();
    pad();
    return finish_tensor(graph_, x_, plan_.options, Layout::nchw);
  }

 private:
  /// Y, and the two planes of chroma in the frame's order, each at the frame's size.
  std::pair<Name, Name> split_yuv() {
    const auto [width, height] = frame_.size();
    if (plane_count(format_) == 1) {
      const int luma = ops::yuv_sites(format_)[0].offset;
      const Name pairs =
          graph_.reshape(graph_.pick(x_, kChannelAxis, 2, {1 - luma}), {0, height, width / 2, 2});
      return {graph_.pick(x_, kChannelAxis, 2, {luma}),
              graph_.repeat(channels_first(graph_, pairs), 1, 2)};
    }
    const int rows = height / 2 * 3;
    const Name below = graph_.pick(x_, kRowAxis, rows, counting(height, height / 2));
    const Name chroma =
        format_ == PixelFormat::i420
            ? graph_.reshape(below, {0, 2, height / 2, width / 2})
            : channels_first(graph_, graph_.reshape(below, {0, height / 2, width / 2, 2}));
    return {graph_.pick(x_, kRowAxis, rows, counting(0, height)), graph_.repeat(chroma, 2, 2)};
  }

  void decode_yuv() {
    const ops::YuvToRgb k(frame_.matrix, frame_.range);
    std::array<std::array<double, 2>, 3> gains{
        {{0, 1.0 * k.red_v}, {1.0 * k.green_u, 1.0 * k.green_v}, {1.0 * k.blue_u, 0}}};
    auto [luma, chroma] = split_yuv();
    const std::size_t first = format_ == PixelFormat::nv21 ? 1 : 0;
    format_ = plan_.options.channels == Channels::bgr ? PixelFormat::bgr : PixelFormat::rgb;
    if (format_ == PixelFormat::bgr) {
      std::ranges::reverse(gains);
    }
    constexpr double kOne = 1 << ops::kYuvBits;
    std::vector<float> weights;
    std::vector<float> bias;
    for (const auto& gain : gains) {
      for (const double weight : {1.0 * k.luma, gain[first], gain[1 - first]}) {
        weights.push_back(weight / kOne);
      }
      bias.push_back(-(1.0 * k.luma * k.black + 128 * (gain[0] + gain[1])) / kOne);
    }
    luma = k.black > 0 ? graph_.clip(luma, k.black, 255) : luma;
    x_ = graph_.clip(
        graph_.mix_channels(graph_.concat({luma, chroma}, kChannelAxis), weights, bias), 0, 255);
  }

  /// NPUs run a Conv well, where they would leave a shuffle of channels to the CPU.
  void convert_channels() {
    const PixelFormat to = plan_.pixels.color.to;
    if (format_ == to) {
      return;
    }
    const auto place_of = [](int colour, PixelFormat format) {
      const int place = ops::starts_with_blue(format) ? 2 - colour : colour;
      return format == PixelFormat::gray ? 0 : place;
    };
    const auto [red, green, blue] = plan_.pixels.color.gray;
    const std::array shares{red, green, blue};
    const int inputs = channel_count(format_);
    std::vector<float> weights(static_cast<std::size_t>(plan_.channels()) * inputs);
    for (int colour = 0; colour < 3; ++colour) {
      weights[place_of(colour, to) * inputs + place_of(colour, format_)] =
          to == PixelFormat::gray ? shares[colour] / 65536.F : 1;
    }
    x_ = graph_.mix_channels(x_, weights, std::vector<float>(plan_.channels()));
    format_ = to;
  }

  /// Resize has modes for some of the others, but compilers refuse or ignore its antialiasing, and
  /// its nearest settles ties in its own way.
  [[nodiscard]] bool is_linear_resize() const {
    const Size from = plan_.geometry.picture;
    const Size to = plan_.geometry.placed.size();
    const bool enlarges = to.width >= from.width && to.height >= from.height;
    const Resize mode = plan_.options.resize;
    return graph_.can_resize_linearly() && from != to && plan_.options.fit != Fit::cover &&
           (mode == Resize::opencv_linear ||
            ((mode == Resize::pillow_bilinear || mode == Resize::torch_bilinear) && enlarges));
  }

  /// The picture is resized as it lies in the frame, and mirrored when it is small.
  void resize() {
    const Rect& region = orientation_.region;
    Rect placed = plan_.geometry.placed;
    Rect kept = plan_.content;
    if (orientation_.transposed) {
      placed = {placed.y, placed.x, placed.height, placed.width};
      kept = {kept.y, kept.x, kept.height, kept.width};
    }
    x_ = graph_.pick(x_, kRowAxis, frame_.height, counting(region.y, region.height));
    x_ = graph_.pick(x_, kColumnAxis, frame_.width, counting(region.x, region.width));
    const int channels = channel_count(format_);
    x_ = graph_.resize_linearly(x_, {batch_, channels, region.height, region.width},
                                {batch_, channels, placed.height, placed.width});
    const auto keep = [&](int axis, int length, int first, int count, bool mirrors) {
      Integers indices = counting(first, count);
      for (std::int64_t& index : indices) {
        index = mirrors ? length - 1 - index : index;
      }
      x_ = graph_.pick(x_, axis, length, indices);
    };
    keep(kRowAxis, placed.height, kept.y - placed.y, kept.height, orientation_.mirror_y);
    keep(kColumnAxis, placed.width, kept.x - placed.x, kept.width, orientation_.mirror_x);
  }

  static bool overshoots(const ops::Taps& taps) { return std::ranges::min(taps.weights) < 0; }

  /// By the plan's own taps, which hold the region, the mirroring and the crop too.
  void resample() {
    const ops::ResizePlan& plan = plan_.pixels.resize;
    const ops::Taps& down = orientation_.transposed ? plan.x : plan.y;
    const ops::Taps& across = orientation_.transposed ? plan.y : plan.x;
    // Whole rows are the cheaper to gather, but Pillow's order shows where a pass saturates.
    const bool saturates = overshoots(down) || overshoots(across);
    if (saturates && plan.y_first == orientation_.transposed) {
      filter(across, kColumnAxis);
      filter(down, kRowAxis);
    } else {
      filter(down, kRowAxis);
      filter(across, kColumnAxis);
    }
  }

  /// Lays each output's taps side by side, weighs them, and pools them.
  void filter(const ops::Taps& taps, int axis) {
    const bool is_rows = axis == kRowAxis;
    Integers indices;
    for (int output = 0; output < taps.outputs(); ++output) {
      for (int tap = 0; tap < taps.count; ++tap) {
        const int index = taps.index(output, tap);
        indices.push_back(is_rows ? orientation_.frame_y(index) : orientation_.frame_x(index));
      }
    }
    x_ = graph_.pick(x_, axis, is_rows ? frame_.height : frame_.width, indices);

    std::vector<float> weights(taps.weights.begin(), taps.weights.end());
    for (float& weight : weights) {
      weight *= plan_.pixels.resize.arithmetic == ops::Arithmetic::box_mean ? 1 : taps.count;
    }
    if (std::ranges::count(weights, 1.F) != std::ssize(weights)) {
      Shape shape{1, 1, 1, 1};
      shape[axis] = std::ssize(weights);
      x_ = graph_.apply("Mul", {x_, graph_.floats(weights, shape)});
    }
    if (taps.count > 1) {
      x_ = graph_.average(x_, is_rows ? taps.count : 1, is_rows ? 1 : taps.count);
    }
    x_ = overshoots(taps) ? graph_.clip(x_, 0, 255) : x_;
  }

  void pad() {
    const Rect& content = plan_.content;
    const Size tensor = plan_.geometry.tensor;
    if (content.size() == tensor) {
      return;
    }
    const Integers amounts{0,
                           0,
                           content.y,
                           content.x,
                           0,
                           0,
                           tensor.height - content.y - content.height,
                           tensor.width - content.x - content.width};
    // Pad has one value for all channels.
    const std::array<std::uint16_t, 3>& colour = plan_.options.pad;
    std::array<float, 3> tint{};
    std::ranges::transform(colour, tint.begin(), [&](int value) { return value - colour[0]; });
    x_ = per_channel(graph_, "Sub", x_, tint, 0, Layout::nchw);
    x_ = per_channel(graph_, "Add", graph_.pad(x_, amounts, colour[0]), tint, 0, Layout::nchw);
  }

  OnnxBuilder& graph_;
  const ops::Plan& plan_;
  const ImageSpec& frame_;
  const ops::Orientation& orientation_;
  std::int64_t batch_;
  Name x_;
  /// What the channels of `x_` are.
  PixelFormat format_;
};

}  // namespace

Name add_preprocessing(OnnxBuilder& graph, const ops::Plan& plan, std::int64_t batch) {
  return Front(graph, plan, batch).build();
}

Name add_normalization(OnnxBuilder& graph, const PreprocessOptions& options) {
  Name x = graph.cast(graph.free_input_name(), DType::f32);
  // Compilers fold what follows the Transpose into the first Conv.
  x = options.layout == Layout::nchw ? channels_first(graph, x) : x;
  return finish_tensor(graph, x, options, options.layout);
}

}  // namespace foveal::bake
