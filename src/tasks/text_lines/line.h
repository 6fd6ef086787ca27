#pragma once

#include <vector>

#include "ops/regions/polygon.h"

namespace foveal::tasks::text_lines {

/// The least rectangle around what the model has marked of a line of text, or of some of its words.
class Line {
 public:
  /// `sum` is that of the scores of so many `pixels`.
  Line(const ops::Polygon& outline, double sum, double pixels);

  [[nodiscard]] float score() const { return static_cast<float>(sum_ / pixels_); }
  [[nodiscard]] bool is_thin() const { return height_ < 3; }
  /// The model was trained to mark each line shrunk by about this much on every side.
  [[nodiscard]] double growth(double unclip) const;
  /// In the order of a detection's.
  [[nodiscard]] ops::Polygon corners(double growth) const;

  /// Takes in `other` if that carries on this line, so closely that their grown boxes meet.
  bool join(const Line& other, double unclip);

 private:
  ops::Vertex centre_;
  /// A unit vector along its long side.
  ops::Vertex way_;
  double width_;
  double height_;
  double sum_;
  double pixels_;
};

/// Words whose boxes overlap would each be read with a letter of the other.
void join_words(std::vector<Line>& lines, double unclip);

}  // namespace foveal::tasks::text_lines
