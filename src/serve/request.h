#pragma once

// Reading a request of the Open Inference Protocol.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/engine.h"

namespace foveal::serve {

/// The BYTES input that asks for the whole pipeline.
inline constexpr std::string_view kImageInput = "image";

struct WantedOutput {
  std::string name;
  bool binary = false;
};

struct InferRequest {
  std::optional<std::string> id;
  /// One of these is empty: encoded image files, or the model's own inputs.
  std::vector<std::string> images;
  std::vector<NamedTensor> tensors;
  /// With none, all are wanted, and `binary_outputs` says in which form.
  std::vector<WantedOutput> outputs;
  bool binary_outputs = false;
  RequestOptions options;
};

/// A pure function of its arguments, whose memory is a small multiple of the body's. `json_size` is
/// the header Inference-Header-Content-Length; with 0, the body is one image. Any fault is
/// `bad_argument`.
InferRequest parse_request(std::string_view body, std::optional<std::size_t> json_size,
                           int most_depth);

/// The most that `parse_request` takes beside the body and the tensors.
std::size_t memory_to_parse(std::string_view body, std::optional<std::size_t> json_size);

}  // namespace foveal::serve
