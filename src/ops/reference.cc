#include "ops/reference.h"

#include <cmath>
#include <cstring>

#include "ops/reference_color.h"

namespace foveal::ops {
namespace {

/// One channel of an image. An integer sample saturates.
template <class T>
class Samples {
 public:
  template <class Sample>
  Samples(int width, int height, const Sample& sample) : width_(width), height_(height) {
    samples_.reserve(static_cast<std::size_t>(width) * height);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        if constexpr (std::is_integral_v<T>) {
          samples_.push_back(static_cast<T>(std::clamp<int>(sample(x, y), 0, 255)));
        } else {
          samples_.push_back(sample(x, y));
        }
      }
    }
  }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  T operator()(int x, int y) const { return samples_[static_cast<std::size_t>(y) * width_ + x]; }

 private:
  int width_;
  int height_;
  std::vector<T> samples_;
};

using Grid = Samples<std::uint8_t>;

/// One channel of the upright picture.
template <class T>
Samples<T> convert(const ImageView& frame, const PixelPlan& plan, int channel) {
  const Size size = plan.orientation.size();
  return {size.width, size.height, [&](int u, int v) -> T {
            const auto [x, y] = plan.orientation.to_frame(u, v);
            const std::array rgb = rgb_at(frame, x, y, plan.color.keep_depth);
            if (plan.color.to != PixelFormat::gray || frame.format == PixelFormat::gray) {
              return rgb[starts_with_blue(plan.color.to) ? 2 - channel : channel];
            }
            const auto [red, green, blue] = plan.color.gray;
            return plan.color.keep_depth
                       ? static_cast<T>(deep_gray(plan.color.gray, rgb[0], rgb[1], rgb[2]))
                       : static_cast<T>(
                             (red * rgb[0] + green * rgb[1] + blue * rgb[2] + (1 << 15)) >> 16);
          }};
}

/// The sum of one output's taps, each times `sample(index)`, in index order.
template <class Weight, class Sample>
Weight weigh(const Taps& taps, const AlignedVector<Weight>& weights, int output,
             const Sample& sample) {
  Weight sum = 0;
  for (int tap = 0; tap < taps.count; ++tap) {
    sum += weights[taps.at(output, tap)] * static_cast<Weight>(sample(taps.index(output, tap)));
  }
  return sum;
}

Grid resize_like_pillow(const Grid& source, const ResizePlan& plan) {
  const auto round = [](int sum) { return (sum + (1 << (kPillowBits - 1))) >> kPillowBits; };
  const auto across = [&](const Grid& in) {
    return Grid(plan.x.outputs(), in.height(), [&](int x, int y) {
      return round(weigh(plan.x, plan.x.fixed, x, [&](int i) { return in(i, y); }));
    });
  };
  const auto down = [&](const Grid& in) {
    return Grid(in.width(), plan.y.outputs(), [&](int x, int y) {
      return round(weigh(plan.y, plan.y.fixed, y, [&](int i) { return in(x, i); }));
    });
  };
  return plan.y_first ? across(down(source)) : down(across(source));
}

int sample_like_opencv(const Grid& source, const ResizePlan& plan, int x, int y) {
  const auto row_sum = [&](const auto& weights, int row) {
    return weigh(plan.x, weights, x, [&](int i) { return source(i, row); });
  };
  if (plan.arithmetic == Arithmetic::linear) {
    const auto term = [&](int tap) {
      const int row = row_sum(plan.x.fixed, plan.y.index(y, tap));
      return (plan.y.fixed[plan.y.at(y, tap)] * (row >> 4)) >> 16;
    };
    return (term(0) + term(1) + 2) >> 2;
  }
  if (plan.arithmetic == Arithmetic::area) {
    return std::lrint(
        weigh(plan.y, plan.y.weights, y, [&](int row) { return row_sum(plan.x.weights, row); }));
  }
  // A pick is the mean of one sample.
  const int sum =
      weigh(plan.y, plan.y.fixed, y, [&](int row) { return row_sum(plan.x.fixed, row); });
  return std::lrint(static_cast<float>(sum) * (1.F / (plan.x.count * plan.y.count)));
}

Grid resize(const Grid& source, const ResizePlan& plan) {
  if (plan.arithmetic == Arithmetic::pillow) {
    return resize_like_pillow(source, plan);
  }
  return {plan.x.outputs(), plan.y.outputs(),
          [&](int x, int y) { return sample_like_opencv(source, plan, x, y); }};
}

/// Down first, in f32, with no rounding.
Samples<float> resize(const Samples<float>& source, const ResizePlan& plan) {
  return {plan.x.outputs(), plan.y.outputs(), [&](int x, int y) {
            return plan.gain() * weigh(plan.x, plan.x.weights, x, [&](int column) {
                     return weigh(plan.y, plan.y.weights, y,
                                  [&](int row) { return source(column, row); });
                   });
          }};
}

class ReferenceKernel final : public Kernel {
 public:
  explicit ReferenceKernel(const Plan& plan) : plan_(plan) {}

  void run(const ImageView& frame, const TensorRows& out) override {
    for (int channel = 0; channel < plan_.channels(); ++channel) {
      if (plan_.pixels.resize.is_unrounded) {
        fill<float>(frame, channel, out);
      } else {
        fill<std::uint8_t>(frame, channel, out);
      }
    }
  }

 private:
  template <class T>
  void fill(const ImageView& frame, int channel, const TensorRows& out) const {
    const PreprocessOptions& options = plan_.options;
    const Samples<T> resized =
        resize(convert<T>(frame, plan_.pixels, channel), plan_.pixels.resize);
    for (int y = 0; y < plan_.geometry.tensor.height; ++y) {
      for (int x = 0; x < plan_.geometry.tensor.width; ++x) {
        const int u = x - plan_.content.x;
        const int v = y - plan_.content.y;
        const bool inside = u >= 0 && u < resized.width() && v >= 0 && v < resized.height();
        const float pixel = inside ? resized(u, v) : options.pad[channel];
        const std::uint32_t element =
            encode(normalize(options, channel, pixel), options.dtype, options.quantization);
        std::memcpy(out.at(channel, y, x), &element, size_of(options.dtype));
      }
    }
  }

  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Kernel> make_reference_kernel(const Plan& plan) {
  return std::make_unique<ReferenceKernel>(plan);
}

}  // namespace foveal::ops
