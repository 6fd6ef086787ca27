#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

/// A session's engine, as ONNX Runtime's TensorRT provider builds and caches it:
///
/// - The cache's file is named by the model's file name, and not by its weights. It is in the
///   working folder by default, is written in place, and is trusted if it exists.
/// - For a fixed shape or a stated profile, it is built at load. A shape outside the profile fails.
/// - Otherwise it is built in each run whose shape lies outside the range of those before.
///
/// Each build is a line in $STAND_IN_BUILDS. With $STAND_IN_KILLED, the process dies halfway
/// through saving. With $STAND_IN_PARTITIONED, a profile lacks the input of a second subgraph. An
/// engine is read only by the version $STAND_IN_TENSORRT that built it.
///
/// The functions throw the provider's message as a std::runtime_error.
class TensorRtEngine {
 public:
  using Shape = std::vector<std::int64_t>;

  /// `options` are words of KEY=VALUE. A model from memory has no name.
  TensorRtEngine(const std::string& options, const std::string& name, std::string model);

  /// The model that the cached engine was built from, or else the one that was given.
  [[nodiscard]] const std::string& model() const { return model_; }

  void finish_loading(bool is_dynamic);
  void run(const Shape& input);

 private:
  [[nodiscard]] Shape stated_shape(const std::string& key) const;
  void read_cache();
  void build(const std::string& when) const;

  std::map<std::string, std::string> options_;
  std::string file_;
  std::string model_;
  bool is_cached_ = false;
  bool builds_late_ = false;
  Shape least_;
  Shape most_;
};
