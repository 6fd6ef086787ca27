#pragma once

#include <span>

#include "tasks/options.h"

namespace foveal {

/// How far quantising may put a score outside 0 to 1.
inline constexpr float kScoreSlack = 0.02F;

inline bool is_score(float value) { return value > -kScoreSlack && value < 1 + kScoreSlack; }

/// The same for values that are no NaN.
bool are_scores(std::span<const float> values);

/// Applies softmax or sigmoid in place; any other activation changes nothing.
void activate(Activation activation, std::span<float> scores);

inline float activated(Activation activation, float value) {
  activate(activation, {&value, 1});
  return value;
}

/// The value that a sigmoid, or no activation, turns into this score.
float before_activation(Activation activation, float score);

}  // namespace foveal
