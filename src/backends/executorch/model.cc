#include <algorithm>
#include <mutex>

#include "backends/compiled.h"
#include "backends/executorch/runtime.h"
#include "core/fail.h"
#include "graph/compiled_model.h"

namespace foveal::executorch {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::uint8_t, 4> kChannelsLast{0, 2, 3, 1};

void check(const Status& status) {
  switch (status.failure) {
    case Failure::none: return;
    case Failure::bad_program:
      fail(ErrorCode::bad_model,
           "ExecuTorch {} cannot load it ({}); it is cut off, damaged, or from a newer release",
           version(), status.message);
    case Failure::no_method:
      fail(ErrorCode::bad_recipe, "it has no such method ({}); set run.options.method",
           status.message);
    case Failure::not_linked:
      fail(ErrorCode::runtime_missing, "it needs an operator that ExecuTorch {} lacks ({})",
           version(), status.message);
    case Failure::other: break;
  }
  fail(ErrorCode::runtime_failed, "ExecuTorch failed: {}", status.message);
}

TensorInfo info_of(const Array& array, std::string name) {
  if (!array.dtype) {
    fail(ErrorCode::bad_model, "its {} is no tensor, or has a type that Foveal cannot hold", name);
  }
  return {std::move(name), *array.dtype, Shape(array.sizes.begin(), array.sizes.end())};
}

/// An input is described as it lies in memory, so one with channels last is NHWC.
TensorInfo input_info(const Array& array, std::string name) {
  TensorInfo input = info_of(array, std::move(name));
  std::ranges::transform(array.order, input.shape.begin(),
                         [&](std::uint8_t axis) { return array.sizes[axis]; });
  if (std::ranges::equal(array.order, kChannelsLast)) {
    input.layout = Layout::nhwc;
  }
  return input;
}

/// An output keeps its shape, and its strides give the order.
void update(TensorView& view, const Array& array) {
  view.data = array.data;
  view.shape.assign(array.sizes.begin(), array.sizes.end());
  view.strides.resize(view.shape.size());
  auto stride = static_cast<std::int64_t>(size_of(view.dtype));
  for (std::size_t i = array.order.size(); i-- > 0;) {
    view.strides[array.order[i]] = stride;
    stride *= view.shape[array.order[i]];
  }
}

class MethodSession final : public Session {
 public:
  MethodSession(const Runner& program, const ModelInfo& info)
      : inputs_(info.inputs), runner_(program.share()) {
    std::vector<void*> buffers(inputs_.views.size());
    std::ranges::transform(inputs_.views, buffers.begin(), &TensorView::data);
    check(runner_->prepare(buffers));
    for (const TensorInfo& output : info.outputs) {
      outputs_.push_back({.dtype = output.dtype});
    }
  }

  const TensorView& input(std::size_t index, const Shape& shape) override {
    return fixed_input(inputs_.views, index, shape);
  }

  std::span<const TensorView> run() override {
    check(runner_->run());
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      update(outputs_[i], runner_->outputs()[i]);
    }
    return outputs_;
  }

 private:
  /// Not the method's own: its memory plan reuses those during a run.
  HostBuffers inputs_;
  std::unique_ptr<Runner> runner_;
  std::vector<TensorView> outputs_;
};

class ProgramModel final : public Model {
 public:
  /// The pool serves one caller at a time, so several streams are faster with a thread each.
  ProgramModel(const fs::path& path, const std::string& method, const RunOptions& options)
      : pool_(options.streams == 1 && options.threads > 1 ? hold_pool(options.threads) : nullptr),
        program_(module().create(path.c_str(), method.c_str(), pool_ != nullptr)) {
    check(program_->open());
    if (const char* delegate = program_->missing_delegate()) {
      fail(ErrorCode::runtime_missing,
           "it was compiled for the delegate {}; export it for XNNPACK, or for no delegate",
           delegate);
    }
    for (const Array& input : program_->inputs()) {
      info_.inputs.push_back(input_info(input, fmt::format("input{}", info_.inputs.size())));
    }
    for (const Array& output : program_->outputs()) {
      info_.outputs.push_back(info_of(output, fmt::format("output{}", info_.outputs.size())));
    }
    // A missing operator must show now, while a fallback can still be taken.
    first_session_ = std::make_unique<MethodSession>(*program_, info_);
  }

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "executorch"; }
  [[nodiscard]] std::string device() const override { return "cpu"; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    const std::scoped_lock lock(mutex_);
    return first_session_ ? std::move(first_session_)
                          : std::make_unique<MethodSession>(*program_, info_);
  }

 private:
  std::shared_ptr<void> pool_;
  std::unique_ptr<Runner> program_;
  ModelInfo info_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Session> first_session_;
};

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  read_compiled_model(path, ModelFormat::executorch);
  return loading(path.string(), [&] {
    refuse_unsupported(options, "executorch", "cpu", {"method"});
    const auto method = options.options.find("method");
    return std::make_unique<ProgramModel>(
        path, method == options.options.end() ? "forward" : method->second, options);
  });
}

}  // namespace

const Backend& backend() {
  static const Backend instance{
      "executorch", {ModelFormat::executorch}, library_spec(), [] { return version(); }, load};
  return instance;
}

}  // namespace foveal::executorch
