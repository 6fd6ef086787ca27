#include "pipeline/executors/batch_proof.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "core/fail.h"
#include "ops/cuda/transfer.h"
#include "pipeline/preprocessing/model_input.h"

namespace foveal {
namespace {

/// One frame's share of an output.
struct FrameOutput {
  Shape shape;
  std::vector<float> values;
  /// The distance between two values that a quantised output can take.
  float step = 0;
};

using FrameOutputs = std::vector<FrameOutput>;

FrameOutputs values_of(std::span<const TensorView> outputs) {
  FrameOutputs all;
  for (const TensorView& output : outputs) {
    all.push_back({output.shape, ops::cuda::to_host(output).to_floats(),
                   output.quantization ? output.quantization->scale : 0});
  }
  return all;
}

/// Compares an output with that of one frame alone, `own`. Kernels for a batch may round otherwise,
/// but by far less than an `other` frame differs. Each element has its own measure, since boxes in
/// pixels would hide wrong scores.
class Outliers {
 public:
  /// All three have one shape.
  Outliers(const FrameOutput& got, const FrameOutput& own, const FrameOutput& other)
      : got_(got), own_(own), other_(other) {
    std::size_t stride = own.values.size();
    for (const std::size_t length : own.shape) {
      axes_.push_back({length, stride /= std::max<std::size_t>(length, 1)});
    }
    for (std::size_t i = 0; i < own.values.size(); ++i) {
      if (!is_near(i, i)) {
        outliers_.push_back(i);
      }
    }
  }

  [[nodiscard]] bool are_many() const { return outliers_.size() > own_.values.size() / 20; }

  /// Whether rounding explains them all. Few may still be every box of a detector with 80 classes,
  /// so each is also judged within its slices: its channel, its column and so on.
  [[nodiscard]] bool are_rounding() const {
    if (are_many()) {
      return false;
    }
    std::vector<std::size_t> outliers = outliers_;
    std::erase_if(outliers, [&](std::size_t i) { return has_changed_places(i); });
    return std::ranges::all_of(axes_, [&](const Axis& axis) { return are_slight(outliers, axis); });
  }

 private:
  struct Axis {
    std::size_t length;
    std::size_t stride;

    [[nodiscard]] std::size_t slice_of(std::size_t i) const { return i / stride % length; }
  };

  [[nodiscard]] bool is_near(std::size_t got_at, std::size_t own_at) const {
    const float got = got_.values[got_at];
    const float own = own_.values[own_at];
    const float allowed =
        std::max({1e-7F, std::abs(other_.values[own_at] - own) / 4, std::abs(own) / 50});
    return std::isfinite(own) ? std::abs(got - own) <= allowed
                              : got == own || (std::isnan(got) && std::isnan(own));
  }

  /// In a list that is sorted by score, rounding may swap two neighbours.
  [[nodiscard]] bool has_changed_places(std::size_t i) const {
    return std::ranges::any_of(axes_, [&](const Axis& axis) {
      const auto is_swap = [&](std::size_t j) { return is_near(i, j) && is_near(j, i); };
      return (axis.slice_of(i) > 0 && is_swap(i - axis.stride)) ||
             (axis.slice_of(i) + 1 < axis.length && is_swap(i + axis.stride));
    });
  }

  /// Whether they are less than half of each slice, and small beside its largest value.
  [[nodiscard]] bool are_slight(const std::vector<std::size_t>& outliers, const Axis& axis) const {
    // Fewer values tell nothing of their scale.
    constexpr std::size_t kSmallestSlice = 16;
    if (outliers.empty() || own_.values.size() / axis.length < kSmallestSlice) {
      return true;
    }
    std::vector<float> largest(axis.length);
    for (std::size_t i = 0; i < own_.values.size(); ++i) {
      const float size = std::isfinite(own_.values[i]) ? std::abs(own_.values[i]) : 0;
      largest[axis.slice_of(i)] = std::max(largest[axis.slice_of(i)], size);
    }
    std::vector<std::size_t> counts(axis.length);
    return std::ranges::all_of(outliers, [&](std::size_t i) {
      const std::size_t slice = axis.slice_of(i);
      const float distance = std::abs(got_.values[i] - own_.values[i]);
      return distance <= 1.5F * own_.step ||
             (distance <= largest[slice] / 10 &&
              2 * ++counts[slice] < own_.values.size() / axis.length);
    });
  }

  const FrameOutput& got_;
  const FrameOutput& own_;
  const FrameOutput& other_;
  std::vector<Axis> axes_;
  std::vector<std::size_t> outliers_;
};

bool have_same_shapes(const FrameOutputs& a, const FrameOutputs& b) {
  return std::ranges::equal(a, b, {}, &FrameOutput::shape, &FrameOutput::shape);
}

bool is_same_frame(const FrameOutputs& got, const FrameOutputs& own, const FrameOutputs& other) {
  bool is_same = have_same_shapes(got, own) && have_same_shapes(own, other);
  for (std::size_t i = 0; is_same && i < got.size(); ++i) {
    is_same = Outliers(got[i], own[i], other[i]).are_rounding();
  }
  return is_same;
}

bool differ_clearly(const FrameOutputs& a, const FrameOutputs& b) {
  bool differ = !have_same_shapes(a, b);
  for (std::size_t i = 0; !differ && i < a.size(); ++i) {
    differ = Outliers(b[i], a[i], b[i]).are_many();
  }
  return differ;
}

/// Why a batch of this size cannot be trusted, or nothing.
std::string batch_fault(ModelRunner& runner, int count) {
  std::vector<unsigned> seeds(count);
  std::iota(seeds.begin(), seeds.end(), 1);
  std::vector<FrameOutputs> alone(count);
  std::ranges::transform(seeds, alone.begin(), [&](unsigned seed) {
    return values_of(runner.row_of(runner.run_test_frames({&seed, 1}), 0));
  });
  const std::span<const TensorView> outputs = runner.run_test_frames(seeds);
  if (std::ranges::any_of(outputs, [&](const TensorView& output) {
        return output.shape.empty() || output.shape[0] != runner.rows();
      })) {
    return "an output's first axis is not the batch";
  }
  if (!differ_clearly(alone.front(), alone.back())) {
    return "test frames cannot show that the model keeps the images of a batch apart";
  }
  for (int row = 0; row < count; ++row) {
    const FrameOutputs& other = row == 0 ? alone.back() : alone.front();
    if (!is_same_frame(values_of(runner.row_of(outputs, row)), alone[row], other)) {
      return "the model gives an image other outputs in a batch than alone";
    }
  }
  return "";
}

}  // namespace

int largest_sound_batch(ModelRunner& runner, const TensorInfo& input, int wanted) {
  if (wanted == 1) {
    return 1;
  }
  const int count = std::min<std::int64_t>(wanted, fixed_batch(input).value_or(wanted));
  std::string fault = "the model's batch is fixed at 1; export it with a dynamic one";
  try {
    fault = count > 1 ? batch_fault(runner, count) : fault;
  } catch (const Error& error) {
    fault = error.what();
  }
  if (!fault.empty()) {
    warn("batching is turned off, because " + fault);
  }
  return fault.empty() ? count : 1;
}

}  // namespace foveal
