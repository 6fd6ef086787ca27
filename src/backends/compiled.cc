#include "backends/compiled.h"

#include <algorithm>
#include <charconv>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"

namespace foveal {

void refuse_unsupported(const RunOptions& options, std::string_view backend,
                        std::string_view device, std::initializer_list<std::string_view> known) {
  if (!options.device.empty() && options.device != device) {
    fail(ErrorCode::device_missing,
         "the device '{}' is not available: the backend {} runs this model only on '{}'",
         options.device, backend, device);
  }
  if (!options.providers.empty()) {
    fail(ErrorCode::bad_recipe, "the backend {} has no providers, but run.provider is '{}'",
         backend, options.providers.front());
  }
  if (!options.custom_ops.empty()) {
    fail(ErrorCode::bad_recipe, "the backend {} cannot load run.custom_ops", backend);
  }
  for (const auto& [key, value] : options.options) {
    if (std::ranges::find(known, key) == known.end()) {
      fail(ErrorCode::bad_recipe, "the backend {} has no option '{}'; run.options may hold {}",
           backend, key, alternatives(known));
    }
  }
}

std::optional<bool> flag_option(const RunOptions& options, const std::string& key) {
  const auto found = options.options.find(key);
  if (found == options.options.end()) {
    return std::nullopt;
  }
  if (found->second != "true" && found->second != "false") {
    fail(ErrorCode::bad_recipe, "run.options.{} must be true or false, not {}", key, found->second);
  }
  return found->second == "true";
}

std::optional<double> number_option(const RunOptions& options, const std::string& key, double low,
                                    double high) {
  const auto found = options.options.find(key);
  if (found == options.options.end()) {
    return std::nullopt;
  }
  const std::string& text = found->second;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && *end == '\0' && value >= low && value <= high) {
    return value;
  }
  fail(ErrorCode::bad_recipe, "run.options.{} must be a number from {} to {}, not {}", key, low,
       high, text);
}

HostBuffers::HostBuffers(const std::vector<TensorInfo>& tensors) {
  for (const TensorInfo& tensor : tensors) {
    const Tensor& buffer = storage.emplace_back(tensor.dtype, tensor.shape);
    std::ranges::fill(buffer.bytes(), std::byte{0});
    views.emplace_back(buffer.view()).quantization = tensor.quantization;
  }
}

const TensorView& fixed_input(std::span<const TensorView> inputs, std::size_t index,
                              const Shape& shape) {
  require(index < inputs.size(), "the model has no input {}", index);
  if (inputs[index].shape != shape) {
    fail(ErrorCode::bad_argument, "the model was compiled for an input of {}, not {}",
         describe(inputs[index].shape), describe(shape));
  }
  return inputs[index];
}

}  // namespace foveal
