#include "ops/reference.h"

#include <cmath>
#include <cstring>

#include "core/formats.h"

namespace foveal::ops {
namespace {

/// One channel of an image.
class Grid {
 public:
  template <class Sample>
  Grid(int width, int height, const Sample& sample) : width_(width), height_(height) {
    samples_.reserve(static_cast<std::size_t>(width) * height);
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        samples_.push_back(static_cast<std::uint8_t>(std::clamp<int>(sample(x, y), 0, 255)));
      }
    }
  }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  int operator()(int x, int y) const { return samples_[static_cast<std::size_t>(y) * width_ + x]; }

 private:
  int width_;
  int height_;
  std::vector<std::uint8_t> samples_;
};

std::array<int, 3> rgb_at(const ImageView& frame, int x, int y) {
  const std::uint8_t* pixel = frame.row(y) + x * channel_count(frame.format);
  if (frame.format == PixelFormat::gray) {
    return {pixel[0], pixel[0], pixel[0]};
  }
  const int red = starts_with_blue(frame.format) ? 2 : 0;
  return {pixel[red], pixel[1], pixel[2 - red]};
}

Grid convert(const ImageView& frame, const ColorPlan& color, int channel) {
  return {frame.width, frame.height, [&](int x, int y) {
            const std::array rgb = rgb_at(frame, x, y);
            if (color.to == PixelFormat::gray) {
              const auto [red, green, blue] = color.gray;
              return (red * rgb[0] + green * rgb[1] + blue * rgb[2] + (1 << 15)) >> 16;
            }
            return rgb[starts_with_blue(color.to) ? 2 - channel : channel];
          }};
}

/// The sum of one output's taps, each times `sample(index)`, in index order.
template <class Weight, class Sample>
Weight weigh(const Taps& taps, const std::vector<Weight>& weights, int output,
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

class ReferenceKernel final : public Kernel {
 public:
  explicit ReferenceKernel(const Plan& plan) : plan_(plan) {}

  void run(const ImageView& frame, const TensorRows& out) override {
    const Rect& content = plan_.content;
    for (int channel = 0; channel < plan_.channels(); ++channel) {
      const Grid resized = resize(convert(frame, plan_.color, channel), plan_.resize);
      for (int y = 0; y < plan_.geometry.tensor.height; ++y) {
        for (int x = 0; x < plan_.geometry.tensor.width; ++x) {
          const bool inside = x >= content.x && x < content.x + content.width && y >= content.y &&
                              y < content.y + content.height;
          const int pixel =
              inside ? resized(x - content.x, y - content.y) : plan_.options.pad[channel];
          std::memcpy(out.at(channel, y, x), &plan_.elements[channel][pixel],
                      size_of(plan_.options.dtype));
        }
      }
    }
  }

 private:
  const Plan& plan_;
};

}  // namespace

std::unique_ptr<Kernel> make_reference_kernel(const Plan& plan) {
  return std::make_unique<ReferenceKernel>(plan);
}

}  // namespace foveal::ops
