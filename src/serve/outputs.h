#pragma once

// A pipeline's results as tensors.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "foveal/description.h"
#include "foveal/request.h"
#include "foveal/tensor.h"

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
  std::function<Output(std::span<const Answer>)> make;
};

std::vector<OutputKind> pipeline_outputs(const Description& description);

}  // namespace foveal::serve
