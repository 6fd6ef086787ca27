#include <algorithm>
#include <cmath>
#include <mutex>

#include "backends/rknn/layers.h"
#include "backends/rknn/session.h"
#include "core/fail.h"
#include "core/tensors.h"

namespace foveal::rknn {
namespace {

namespace fs = std::filesystem;

struct Choices {
  /// Sessions take these in turn.
  std::vector<int> core_masks;
  bool pass_through;
  bool native_outputs;
};

std::vector<int> choose_cores(const RunOptions& options, const CompiledModel& model) {
  const auto option = options.options.find("cores");
  const std::string cores = option == options.options.end() ? "auto" : option->second;
  const bool has_three = model.chip.starts_with("rk3588");
  const bool has_several = has_three || model.chip.starts_with("rk3576");
  if (cores == "auto" || (!has_several && (cores == "each" || cores == "all" || cores == "0"))) {
    return {kAnyCore};
  }
  if (cores == "each") {
    return has_three ? std::vector{1, 2, 4} : std::vector{1, 2};
  }
  // Runtimes before 2.0 have no mask that stands for all.
  if (cores == "all") {
    return {has_three ? 7 : 3};
  }
  constexpr std::array kMasks = std::to_array<std::pair<std::string_view, int>>(
      {{"0", 1}, {"1", 2}, {"2", 4}, {"0,1", 3}, {"0,1,2", 7}});
  for (const auto& [word, mask] : kMasks) {
    if (word == cores) {
      return {mask};
    }
  }
  fail(ErrorCode::bad_recipe,
       R"(run.options.cores must be auto, each, all, 0, 1, 2, "0,1" or "0,1,2", not {})", cores);
}

/// A chip with one core refuses every mask, even the default.
void use_cores(const Context& context, int mask) {
  if (mask != kAnyCore && api().rknn_set_core_mask(context.handle(), mask) != Status::ok) {
    fail(ErrorCode::device_missing,
         "this NPU lacks a core of the mask {:#b}; see run.options.cores", mask);
  }
}

DType dtype_of(const Attributes& tensor) {
  switch (tensor.type) {
    case Type::f32: return DType::f32;
    case Type::f16: return DType::f16;
    case Type::i8: return DType::i8;
    case Type::u8: return DType::u8;
    case Type::i16: return DType::i16;
    case Type::u16: return DType::u16;
    case Type::i32: return DType::i32;
    case Type::i64: return DType::i64;
    case Type::boolean: return DType::boolean;
    default: break;
  }
  fail(ErrorCode::bad_model, "'{}' has RKNN element type {}, which Foveal cannot hold",
       tensor.name.data(), static_cast<int>(tensor.type));
}

TensorInfo info_of(const Attributes& tensor) {
  TensorInfo info{tensor.name.data(), dtype_of(tensor),
                  Shape(tensor.axes.begin(), tensor.axes.begin() + tensor.rank)};
  // The runtime calls float tensors affine too.
  if (info.dtype == DType::f32 || info.dtype == DType::f16) {
    return info;
  }
  if (tensor.scheme == Scheme::affine) {
    info.quantization = {tensor.scale, tensor.zero_point};
  } else if (tensor.scheme == Scheme::fixed_point) {
    info.quantization = {std::ldexp(1.0F, -tensor.fraction_bits), 0};
  }
  return info;
}

/// Whether the NPU's own form of an output differs from the model's only by blocks of channels.
bool is_plainly_blocked(const Attributes& native, const Attributes& plain) {
  const auto [images, blocks, height, width, lanes] =
      std::tuple(native.axes[0], native.axes[1], native.axes[2], native.axes[3], native.axes[4]);
  return native.format == Format::nc1hwc2 && native.rank == 5 && plain.format != Format::nhwc &&
         plain.rank >= 2 && native.type == plain.type && size_of(dtype_of(plain)) <= 2 &&
         images == plain.axes[0] && blocks * lanes >= plain.axes[1] &&
         images * plain.axes[1] * height * width == plain.elements;
}

class RknnModel final : public Model {
 public:
  RknnModel(const fs::path& path, CompiledModel model, Choices choices)
      : path_(fs::absolute(path)),
        model_(std::move(model)),
        choices_(std::move(choices)),
        original_(path, model_, 0) {
    // A missing core must show now, while a fallback can still be taken.
    use_cores(original_, choices_.core_masks.back());
    info_.normalizes = !choices_.pass_through;
    info_.metadata = {{"target_platform", model_.chip}, {"toolkit", model_.compiler_version}};
    const auto counts = original_.ask<Counts>(Query::counts);
    for (std::uint32_t i = 0; i < counts.inputs; ++i) {
      add_input(original_.ask(Query::native_input, Attributes{.index = i}));
    }
    for (std::uint32_t i = 0; i < counts.outputs; ++i) {
      const Attributes plain = original_.ask(Query::output, Attributes{.index = i});
      const Attributes native = original_.ask(Query::native_output, Attributes{.index = i});
      // Given the plain attributes, the runtime converts the output itself.
      const bool is_native = choices_.native_outputs && is_plainly_blocked(native, plain);
      bindings_.outputs.push_back(is_native ? native : plain);
      info_.outputs.push_back(info_of(plain));
    }
  }

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "rknn"; }
  [[nodiscard]] std::string device() const override { return "npu"; }

  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    const std::scoped_lock lock(original_mutex_);
    std::unique_ptr<Context> context = original_.duplicate();
    use_cores(*context, choices_.core_masks[sessions_++ % choices_.core_masks.size()]);
    return bind_buffers(std::move(context), bindings_, info_);
  }

  /// Timing slows a context down, so it gets one of its own.
  [[nodiscard]] std::vector<PlacedNode> placement() const override {
    const Context timed(path_, model_, kTimeLayers);
    use_cores(timed, choices_.core_masks.front());
    return time_layers(timed, info_);
  }

 private:
  void add_input(Attributes native) {
    TensorInfo input = info_of(native);
    if (native.format != Format::nhwc || native.rank != 4) {
      fail(ErrorCode::bad_model,
           "its input '{}' is stored as {}, but the backend rknn fills only images of 1, 3 or 4 "
           "channels",
           input.name, describe(input.shape));
    }
    input.layout = Layout::nhwc;
    native.pass_through = choices_.pass_through ? 1 : 0;
    if (!choices_.pass_through) {
      native.type = Type::u8;
      input.dtype = DType::u8;
      input.quantization.reset();
    }
    bindings_.inputs.push_back(native);
    info_.inputs.push_back(std::move(input));
  }

  fs::path path_;
  CompiledModel model_;
  Choices choices_;
  /// Holds the weights, and never runs.
  Context original_;
  mutable std::mutex original_mutex_;
  mutable std::size_t sessions_ = 0;
  Bindings bindings_;
  ModelInfo info_;
};

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  const CompiledModel model = read_compiled_model(path, ModelFormat::rknn);
  const std::string what = fmt::format("{} is compiled for Rockchip's {}NPU", path.string(),
                                       model.chip.empty() ? "" : model.chip + " ");
  return loading(what, [&] {
    refuse_unsupported(options, "rknn", "npu", {"cores", "native_outputs", "pass_through"});
    if (options.device_index != 0) {
      fail(ErrorCode::device_missing,
           "there is no npu:{}; a Rockchip chip has one NPU, and run.options.cores picks its cores",
           options.device_index);
    }
    return std::make_unique<RknnModel>(
        path, model,
        Choices{choose_cores(options, model), flag_option(options, "pass_through").value_or(false),
                flag_option(options, "native_outputs").value_or(true)});
  });
}

}  // namespace

const Backend& backend() {
  static const Backend instance{
      "rknn", {ModelFormat::rknn}, library_spec(), [] { return version(); }, load};
  return instance;
}

}  // namespace foveal::rknn
