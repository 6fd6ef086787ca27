#include "stand_in_tensorrt.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace {

std::string tensorrt_version() {
  const char* version = std::getenv("STAND_IN_TENSORRT");
  return version != nullptr ? version : "10";
}

}  // namespace

TensorRtEngine::TensorRtEngine(const std::string& options, const std::string& name,
                               std::string model)
    : model_(std::move(model)) {
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    options_[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  if (const std::string on = options_["trt_engine_cache_enable"]; on == "1" || on == "true") {
    file_ = std::filesystem::path(options_["trt_engine_cache_path"]) / (name + "_sm89.engine");
    read_cache();
  }
}

TensorRtEngine::Shape TensorRtEngine::stated_shape(const std::string& key) const {
  const std::string text = options_.contains(key) ? options_.at(key) : "";
  std::istringstream axes(text.substr(text.find(':') + 1));
  Shape shape;
  for (std::string axis; std::getline(axes, axis, 'x');) {
    shape.push_back(std::stoi(axis));
  }
  return shape;
}

/// A line with TensorRT's version, the model's size, the rank and each axis's range, and then the
/// model.
void TensorRtEngine::read_cache() {
  std::ifstream file(file_, std::ios::binary);
  is_cached_ = file.is_open();
  if (!is_cached_) {
    return;
  }
  std::string version;
  std::size_t size = 0;
  std::size_t rank = 0;
  file >> version >> size >> rank;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    file >> least_.emplace_back() >> most_.emplace_back();
  }
  model_.resize(size);
  if (version != tensorrt_version() || !file.ignore().read(model_.data(), std::ssize(model_))) {
    throw std::runtime_error("TensorRT EP could not deserialize engine from cache: " + file_);
  }
}

void TensorRtEngine::build(const std::string& when) const {
  if (const char* log = std::getenv("STAND_IN_BUILDS")) {
    std::ofstream(log, std::ios::app) << when << '\n';
  }
  if (file_.empty()) {
    return;
  }
  std::ofstream file(file_, std::ios::binary);
  file << tensorrt_version() << ' ' << model_.size() << ' ' << least_.size();
  for (std::size_t axis = 0; axis < least_.size(); ++axis) {
    file << ' ' << least_[axis] << ' ' << most_[axis];
  }
  file << '\n' << std::flush;
  if (std::getenv("STAND_IN_KILLED") != nullptr) {
    std::raise(SIGKILL);
  }
  file << model_;
}

void TensorRtEngine::finish_loading(bool is_dynamic) {
  const Shape least = stated_shape("trt_profile_min_shapes");
  const Shape most = stated_shape("trt_profile_max_shapes");
  if (!least.empty() && std::getenv("STAND_IN_PARTITIONED") != nullptr) {
    throw std::runtime_error("Following input(s) has no associated shape profiles provided: kept");
  }
  builds_late_ = is_dynamic && least.empty();
  if (!builds_late_ && (!is_cached_ || least != least_ || most != most_)) {
    least_ = least;
    most_ = most;
    build("load");
  }
}

void TensorRtEngine::run(const Shape& input) {
  Shape least = least_.empty() ? input : least_;
  Shape most = most_.empty() ? input : most_;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    least[axis] = std::min(least[axis], input[axis]);
    most[axis] = std::max(most[axis], input[axis]);
  }
  if (least == least_ && most == most_) {
    return;
  }
  if (builds_late_) {
    least_ = least;
    most_ = most;
    build("run");
  } else if (!least_.empty()) {
    throw std::runtime_error("TensorRT EP failed to call setInputShape()");
  }
}
