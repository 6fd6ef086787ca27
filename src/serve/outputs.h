#pragma once

// A pipeline's results as tensors.

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/scheduler.h"

namespace foveal::serve {

/// A tensor of the protocol's type BYTES.
struct Strings {
  Shape shape;
  std::vector<std::string> items;
};

struct Output {
  std::variant<Tensor, Strings> value;
  std::optional<Quantization> quantization;
};

/// An output that the pipeline can give, with a row for each image.
struct OutputKind {
  std::string name;
  std::string_view datatype;
  /// A dynamic axis is -1.
  Shape shape;
  std::function<Output(std::span<const Outcome>)> make;
};

/// The arguments must outlive them.
std::vector<OutputKind> pipeline_outputs(const Description& description,
                                         std::span<const Source> sources);

}  // namespace foveal::serve
