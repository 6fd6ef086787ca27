#include "backends/openvino/properties.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <set>
#include <sstream>
#include <vector>
#include "backends/openvino/runtime.h"
#include "core/fail.h"
#include "core/text.h"

namespace foveal::openvino {
namespace {

/// Those that other keys set, each with what takes its place.
constexpr auto kReserved = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DEVICE_ID", "run.device"},
    {"EXECUTION_MODE_HINT", "run.precision"},
    {"INFERENCE_PRECISION_HINT", "run.precision"},
    {"INFERENCE_NUM_THREADS", "run.threads"},
    {"NUM_STREAMS", "run.streams"},
    {"PERF_COUNT", "`foveal profile`"},
});

std::string in_capitals(std::string word) {
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
  return word;
}

/// Of a property that is a list.
std::set<std::string> words_of(const std::string& device, const char* property) {
  std::istringstream words(text_from(api().ov_core_get_property, core(), device.c_str(), property));
  return {std::istream_iterator<std::string>(words), {}};
}

void require_precision(const std::string& device, Precision precision) {
  if (has_precision(device, precision)) {
    return;
  }
  std::vector<std::string_view> others;
  for (const Precision other : {Precision::f32, Precision::bf16, Precision::f16}) {
    if (has_precision(device, other)) {
      others.push_back(name(other));
    }
  }
  fail(ErrorCode::device_missing,
       "OpenVINO's {} here does not compute in {}; set run.precision to {}", device,
       name(precision), alternatives(others));
}

void add_stated(const std::string& device, const RunOptions& options, Properties& properties) {
  for (const auto& [key, value] : options.options) {
    const std::string property = in_capitals(key);
    if (property == "CACHE_DIR") {
      continue;
    }
    for (const auto& [reserved, instead] : kReserved) {
      if (property == reserved) {
        fail(ErrorCode::bad_recipe, "run.options cannot have {}; use {}", key, instead);
      }
    }
    if (!words_of(device, "SUPPORTED_PROPERTIES").contains(property)) {
      fail(ErrorCode::bad_recipe, "run.options has '{}', which is no property of OpenVINO's {}",
           key, device);
    }
    const char* const answer = value == "true" ? "YES" : "NO";
    properties[property] = value == "true" || value == "false" ? answer : value;
  }
  if (properties.size() >= kMostProperties) {
    fail(ErrorCode::bad_recipe, "run.options has too many of OpenVINO's properties");
  }
}

}  // namespace

std::string find_device(const RunOptions& options) {
  if (options.device.empty() || options.device == "cpu") {
    return "CPU";
  }
  if (options.device == "cuda") {
    fail(ErrorCode::device_missing,
         "the device cuda is not available: the backend openvino has cpu, and Intel's gpu and npu");
  }
  const std::string kind = in_capitals(options.device);
  std::vector<std::string> ids;
  // A missing library must not pass for a missing device.
  api();
  try {
    std::ranges::copy(words_of(kind, "AVAILABLE_DEVICES"), std::back_inserter(ids));
  } catch (const Error& error) {
    fail(ErrorCode::device_missing, "the device {} is not available to OpenVINO: {}",
         options.device, error.what());
  }
  if (options.device_index >= std::ssize(ids)) {
    fail(ErrorCode::device_missing, "there is no device {}:{}: OpenVINO {} finds {}",
         options.device, options.device_index, version(), counted(ids.size(), "Intel " + kind));
  }
  return kind + '.' + ids[options.device_index];
}

bool has_precision(const std::string& device, Precision precision) {
  constexpr std::array kCapabilities{"FP32", "BF16", "FP16"};
  return words_of(device, "OPTIMIZATION_CAPABILITIES")
      .contains(kCapabilities[static_cast<std::size_t>(precision)]);
}

Properties properties_for(const std::string& device, const RunOptions& options) {
  if (!options.providers.empty() || !options.custom_ops.empty()) {
    fail(ErrorCode::bad_recipe, "the backend openvino takes no {}",
         options.providers.empty() ? "run.custom_ops" : "run.provider");
  }
  if (options.optimization != Optimization::all) {
    fail(ErrorCode::bad_recipe, "OpenVINO always optimises a graph; leave run.optimization out");
  }
  require_precision(device, options.precision);
  // Left to itself, it takes the narrowest type that the device has.
  Properties properties{{"INFERENCE_PRECISION_HINT", std::string(name(options.precision))},
                        {"PERFORMANCE_HINT", "LATENCY"},
                        {"PERF_COUNT", options.time_operators ? "YES" : "NO"}};
  if (device == "CPU") {
    properties.insert({{"NUM_STREAMS", std::to_string(options.streams)},
                       {"INFERENCE_NUM_THREADS", std::to_string(options.threads)},
                       {"ENABLE_CPU_PINNING", "NO"},
                       {"ENABLE_HYPER_THREADING", "YES"},
                       {"DYNAMIC_QUANTIZATION_GROUP_SIZE", "0"}});
  }
  add_stated(device, options, properties);
  return properties;
}

}  // namespace foveal::openvino
