#include "backends/onnxruntime/tensorrt.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/text.h"
#include "graph/model_digest.h"
#include "graph/onnx.h"

namespace foveal::onnxruntime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEnableCache = "trt_engine_cache_enable";
constexpr const char* kCachePath = "trt_engine_cache_path";
constexpr const char* kCalibrationTable = "trt_int8_calibration_table_name";

// How the provider says that it cannot read an engine, while loading and while running.
constexpr std::string_view kUnreadableAtLoad = "could not deserialize engine";
constexpr std::string_view kUnreadableInRun = "Failed to Build Engine";

/// What a session would tell, before there is one.
ModelInfo declared_inputs(const fs::path& model) {
  const Graph graph = read_onnx_graph(model);
  ModelInfo info{.metadata = graph.metadata};
  for (const int index : graph.inputs) {
    const GraphTensor& input = graph.tensors[index];
    info.inputs.push_back(
        {input.name, input.dtype.value_or(DType::f32), input.shape.value_or(Shape())});
  }
  return info;
}

/// With no profile, the provider builds and saves an engine in each run whose input lies outside
/// the range of those before.
class LateBuildingSession final : public Session {
 public:
  LateBuildingSession(std::unique_ptr<Session> session, ModelCache cache)
      : session_(std::move(session)), cache_(std::move(cache)) {}

  const TensorView& input(std::size_t index, const Shape& shape) override {
    widen(ranges_[index], shape);
    return session_->input(index, shape);
  }
  [[nodiscard]] ops::device::Queue* queue() override { return session_->queue(); }
  const TensorView& device_input(std::size_t index, const Shape& shape) override {
    widen(ranges_[index], shape);
    return session_->device_input(index, shape);
  }

  std::span<const TensorView> run() override {
    if (!may_build_) {
      return session_->run();
    }
    std::span<const TensorView> outputs;
    cache_.use([&] { outputs = session_->run(); }, kUnreadableInRun);
    may_build_ = false;
    return outputs;
  }

  [[nodiscard]] double copy_ms() const override { return session_->copy_ms(); }
  std::vector<PlacedNode> operator_times() override { return session_->operator_times(); }

 private:
  void widen(ShapeRange& range, const Shape& shape) {
    range.least.resize(shape.size(), INT64_MAX);
    range.most.resize(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      may_build_ |= shape[axis] < range.least[axis] || shape[axis] > range.most[axis];
      range.least[axis] = std::min(range.least[axis], shape[axis]);
      range.most[axis] = std::max(range.most[axis], shape[axis]);
    }
  }

  std::unique_ptr<Session> session_;
  ModelCache cache_;
  /// By input.
  std::map<std::size_t, ShapeRange> ranges_;
  bool may_build_ = true;
};

}  // namespace

TensorRtEngines::TensorRtEngines(ModelCache::Key key, const RunOptions& run, ProviderOptions stated)
    : key_(std::move(key)), stated_(std::move(stated)) {
  if (stated_.contains("trt_dump_ep_context_model")) {
    fail(ErrorCode::bad_recipe,
         "run.options cannot have trt_dump_ep_context_model, which moves the engines to where a "
         "retrained model would find them; Foveal keeps them in its cache");
  }
  if (!has_profile()) {
    choose_profile(run);
  }
  choose_cache();
}

bool TensorRtEngines::has_profile() const {
  return !profile_.empty() || std::ranges::any_of(stated_, [](const auto& option) {
    return option.first.starts_with("trt_profile_");
  });
}

void TensorRtEngines::choose_profile(const RunOptions& run) {
  const ModelInfo model = declared_inputs(key_.model);
  if (std::ranges::none_of(model.inputs, [](const TensorInfo& input) {
        return std::ranges::count(input.shape, -1) > 0;
      })) {
    return;
  }
  const std::optional range = run.input_range ? run.input_range(model) : std::nullopt;
  if (!range) {
    hindrance_ = "nothing bounds the shape of the model's input";
    return;
  }
  const std::array bounds{range->least, range->usual, range->most};
  std::array<std::vector<std::string>, 3> spelled;
  for (const TensorInfo& input : model.inputs) {
    const bool is_image = &input == &model.inputs[image_index(model)];
    const auto open_axes = std::ranges::count(input.shape, -1);
    if (input.name.find_first_of(":,") != std::string::npos) {
      hindrance_ = fmt::format("a profile cannot name the input '{}'", input.name);
      return;
    }
    // Of a further input, only the batch is known.
    if (!is_image && open_axes > 0 && (open_axes > 1 || input.shape.front() >= 0)) {
      hindrance_ = fmt::format("nothing bounds the shape of the input '{}'", input.name);
      return;
    }
    for (std::size_t i = 0; i < bounds.size() && (is_image || open_axes > 0); ++i) {
      Shape shape = is_image ? bounds[i] : input.shape;
      shape.front() = bounds[i].front();
      spelled[i].push_back(fmt::format("{}:{}", input.name, fmt::join(shape, "x")));
    }
  }
  const auto listed = [&](std::size_t i) { return fmt::to_string(fmt::join(spelled[i], ",")); };
  profile_ = {{"trt_profile_min_shapes", listed(0)},
              {"trt_profile_opt_shapes", listed(1)},
              {"trt_profile_max_shapes", listed(2)}};
}

void TensorRtEngines::choose_cache() {
  ProviderOptions options = stated_;
  const auto take = [&](const char* key) {
    const auto option = options.extract(key);
    return option ? option.mapped() : "";
  };
  if (const std::string enabled = lowercase(take(kEnableCache));
      enabled == "0" || enabled == "false") {
    return;
  }
  const fs::path root = take(kCachePath);
  ModelCache::Key key = key_;
  key.variant += fmt::format("{}{}", options, profile_);
  // The provider looks for it in the cache's folder.
  if (const std::string table = take(kCalibrationTable); !table.empty()) {
    calibration_table_ = fs::absolute(root / table);
    if (std::error_code absent; !fs::is_regular_file(calibration_table_, absent)) {
      fail(ErrorCode::bad_recipe, "there is no {}; check run.options.{}",
           calibration_table_.string(), kCalibrationTable);
    }
    key.variant += content_digest({&calibration_table_, 1});
  }
  cache_ = root.empty() ? ModelCache::by_default(key) : ModelCache::below(root, kCachePath, key);
  // With no folder, it would use the working one.
  if (!cache_) {
    stated_[kEnableCache] = "0";
  }
}

ProviderOptions TensorRtEngines::options() const {
  ProviderOptions options = stated_;
  options.insert(profile_.begin(), profile_.end());
  if (cache_) {
    options.emplace(kEnableCache, "1");
    options[kCachePath] = cache_->folder();
  }
  if (!calibration_table_.empty()) {
    options[kCalibrationTable] = calibration_table_;
  }
  return options;
}

void TensorRtEngines::build(const std::function<void()>& create) const {
  cache_ ? cache_->use(create, kUnreadableAtLoad) : create();
}

bool TensorRtEngines::drop_profile(const Error& cause) {
  if (profile_.empty()) {
    return false;
  }
  hindrance_ = fmt::format("it fails with the recipe's range of shapes ({})", cause.what());
  profile_.clear();
  choose_cache();
  return true;
}

void TensorRtEngines::warn_of_late_builds() const {
  if (!hindrance_.empty()) {
    warn_once(key_.model.string() + hindrance_,
              fmt::format("TensorRT will build an engine at each new shape, which may take longer "
                          "than run.timeout_ms, because {}; export the model with a fixed shape, "
                          "or set run.options.trt_profile_min_shapes, _opt_shapes and _max_shapes",
                          hindrance_));
  }
}

std::unique_ptr<Session> TensorRtEngines::watch(std::unique_ptr<Session> session) const {
  if (!cache_ || has_profile()) {
    return session;
  }
  return std::make_unique<LateBuildingSession>(std::move(session), *cache_);
}

}  // namespace foveal::onnxruntime
