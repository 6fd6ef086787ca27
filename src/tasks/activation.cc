#include "tasks/activation.h"

#include <algorithm>
#include <cmath>

namespace foveal {

/// With no early exit, so that the compiler vectorises it.
bool are_scores(std::span<const float> values) {
  int outside = 0;
  for (const float value : values) {
    outside |= static_cast<int>(value <= -kScoreSlack) | static_cast<int>(value >= 1 + kScoreSlack);
  }
  return outside == 0;
}

float before_activation(Activation activation, float score) {
  return activation == Activation::sigmoid ? std::log(score / (1 - score)) : score;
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
