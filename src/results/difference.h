#pragma once

// How far one tensor lies from another. A is the reference, and B the one under test.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "foveal/result.h"

namespace foveal::compare {

struct TensorLimits {
  double min_cosine = 0.99;
  /// The cosine is blind to scale, and this is not. Unset, it is what `min_cosine` allows between
  /// tensors of one length.
  std::optional<double> max_relative;
  std::optional<double> max_abs;
  std::optional<double> mean_abs;

  [[nodiscard]] double relative() const;
};

/// The figures leave out the elements that `nan` and `infinite` count.
struct Difference {
  /// 1 if both are all zeros, and 0 if only one is.
  double cosine = 1;
  /// The length of B - A over that of A, or of B if A is all zeros.
  double relative = 0;
  double max_abs = 0;
  double mean_abs = 0;
  /// Places where either is NaN, and where one is infinite and the other is not the same.
  std::int64_t nan = 0;
  std::int64_t infinite = 0;

  /// The first such place, or else that of `max_abs`, in A's shape. Empty if they are equal.
  Shape worst_at;
  float worst_a = 0;
  float worst_b = 0;
  /// Which of several images it is in.
  std::size_t worst_image = 0;

  /// The limit that it breaks, such as "cosine 0.9712 is below 0.99", or nothing.
  [[nodiscard]] std::string breach(const TensorLimits& limits) const;
};

/// Two tensors' values, dequantised and in one order.
struct Aligned {
  Shape shape;
  std::vector<float> a;
  std::vector<float> b;
  /// B's axes were turned to A's order, as from NHWC to NCHW.
  bool is_transposed = false;
};

/// Indices and counts, between which a distance means nothing, or integers of an unknown scale.
inline bool is_plain_integer(const TensorView& tensor) {
  return name(tensor.dtype).front() != 'f' && !tensor.quantization;
}

/// Nothing unless the shapes are the same but for axes of 1 and the place of the channels, or one
/// is the other made flat.
std::optional<Aligned> align(const TensorView& a, const TensorView& b);

/// Adds up a Difference over any number of pairs.
class Tally {
 public:
  void add(const Aligned& pair, std::size_t image = 0);
  void add(const Tally& other);
  [[nodiscard]] Difference difference() const;

 private:
  double ab_ = 0;
  double aa_ = 0;
  double bb_ = 0;
  double squared_ = 0;
  double absolute_ = 0;
  std::int64_t count_ = 0;
  Difference worst_;
};

/// For each output of A, the index of its counterpart in B or -1: by name, or else by shape, and
/// among several of one shape by the nearest values.
std::vector<int> pair_outputs(std::span<const NamedTensor> a, std::span<const NamedTensor> b);

}  // namespace foveal::compare
