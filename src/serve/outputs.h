#pragma once

// A pipeline's results as tensors.

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/scheduler.h"
#include "serve/request.h"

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

/// What results and saved rejects call one of a request's images.
Source image_source(const InferRequest& request, std::size_t index);

/// The arguments must outlive them.
std::vector<OutputKind> pipeline_outputs(const Description& description,
                                         const InferRequest& request);

}  // namespace foveal::serve
