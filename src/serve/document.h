#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "foveal/tensor.h"
#include "io/json.h"

namespace foveal::serve {

/// The most strings in one tensor, and the most JSON values outside the tensors' data.
inline constexpr std::size_t kMostItems = 10'000;

/// The `data` of one input, flattened. True and false are 1 and 0.
struct Elements {
  std::vector<double> numbers;
  /// By their index in `numbers`, the integers that a double may not hold exactly.
  std::vector<std::pair<std::size_t, std::int64_t>> large;
  std::vector<std::string> strings;
  /// The length of its arrays at each depth.
  Shape nesting;
};

/// A request's JSON. As a tree, millions of numbers would take many times the body's memory, so
/// each input's `data` is kept apart, by the input's index.
struct Document {
  Json envelope = Json::object();
  std::map<std::size_t, Elements> data;
};

/// Throws `bad_argument` for text that is no JSON, or is nested deeper than `most_depth`.
Document read_document(std::string_view text, int most_depth);

}  // namespace foveal::serve
