#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>

#include "backends/ascend/instance.h"
#include "backends/ascend/layer_dump.h"
#include "core/fail.h"
#include "graph/compiled_model.h"

namespace foveal::ascend {
namespace {

namespace fs = std::filesystem;

/// One copy's transfers overlap the other's run, and more would cost the weights' memory again.
constexpr int kDefaultCopies = 2;

class AscendSession final : public Session {
 public:
  explicit AscendSession(Instance& instance)
      : instance_(instance), inputs_(instance.info().inputs), outputs_(instance.info().outputs) {}

  const TensorView& input(std::size_t index, const Shape& shape) override {
    return fixed_input(inputs_.views, index, shape);
  }

  std::span<const TensorView> run() override {
    copy_ms_ = instance_.run(inputs_.storage, outputs_.storage);
    return outputs_.views;
  }

  [[nodiscard]] double copy_ms() const override { return copy_ms_; }
  [[nodiscard]] std::vector<PlacedNode> operator_times() override {
    return instance_.operator_times();
  }

 private:
  Instance& instance_;
  double copy_ms_ = 0;
  HostBuffers inputs_;
  HostBuffers outputs_;
};

class AscendModel final : public Model {
 public:
  AscendModel(const fs::path& path, const RunOptions& options, int copies) {
    if (const auto folder = options.options.find("dump"); folder != options.options.end()) {
      require_device(options.device_index);
      dump_.emplace(folder->second);
    }
    for (int i = 0; i < copies; ++i) {
      instances_.emplace_back(path, options.device_index, options.time_operators);
    }
  }

  [[nodiscard]] const ModelInfo& info() const override { return instances_.front().info(); }
  [[nodiscard]] std::string backend() const override { return "ascend"; }
  [[nodiscard]] std::string device() const override { return "npu"; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    return std::make_unique<AscendSession>(instances_[sessions_++ % instances_.size()]);
  }

 private:
  mutable std::deque<Instance> instances_;
  /// It ends before they are unloaded.
  std::optional<LayerDump> dump_;
  mutable std::atomic<std::size_t> sessions_ = 0;
};

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  read_compiled_model(path, ModelFormat::ascend);
  return loading(path.string() + " is compiled for an Ascend NPU", [&] {
    refuse_unsupported(options, "ascend", "npu", {"copies", "dump"});
    const double copies = number_option(options, "copies", 1, 64).value_or(kDefaultCopies);
    if (copies != std::floor(copies)) {
      fail(ErrorCode::bad_recipe, "run.options.copies must be a whole number, not {}", copies);
    }
    return std::make_unique<AscendModel>(path, options,
                                         std::clamp(options.streams, 1, static_cast<int>(copies)));
  });
}

}  // namespace

const Backend& backend() {
  static const Backend instance{"ascend", {ModelFormat::ascend}, library_spec(), version, load};
  return instance;
}

}  // namespace foveal::ascend
