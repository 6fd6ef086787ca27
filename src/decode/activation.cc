#include "decode/activation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace foveal {

bool is_distribution(std::span<const float> scores, const TensorView& tensor) {
  // Quantising rounds each score by up to half a step, and all the small ones to zero.
  const double step = tensor.quantization ? tensor.quantization->scale : 0;
  const double tolerance = 0.01 + step * static_cast<double>(scores.size()) / 2;
  return std::ranges::all_of(scores, [](float score) { return score >= 0 && score <= 1.001F; }) &&
         std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) <= tolerance;
}

void activate(Activation activation, std::span<float> scores) {
  if (activation == Activation::sigmoid) {
    for (float& score : scores) {
      score = 1 / (1 + std::exp(-score));
    }
  } else if (activation == Activation::softmax) {
    const float highest = std::ranges::max(scores);
    double sum = 0;
    for (float& score : scores) {
      score = score == highest ? 1 : std::exp(score - highest);
      sum += score;
    }
    for (float& score : scores) {
      score = static_cast<float>(score / sum);
    }
  }
}

}  // namespace foveal
