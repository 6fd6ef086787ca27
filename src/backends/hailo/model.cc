#include <algorithm>
#include <cmath>

#include "backends/hailo/network.h"
#include "core/fail.h"
#include "graph/compiled_model.h"

namespace foveal::hailo {
namespace {

namespace fs = std::filesystem;

/// From HailoRT: top, left, bottom and right as fractions, and the score.
constexpr int kBoxValues = 5;
/// As ModelInfo::detects has it.
constexpr int kRowValues = 6;

bool is_nms(const StreamInfo& stream) {
  return stream.format.order == Order::nms_by_class || stream.format.order == Order::old_nms;
}

bool is_nhwc(const StreamInfo& stream) {
  const Order order = stream.format.order;
  return order == Order::nhwc || order == Order::fcr || order == Order::f8cr;
}

Shape frame_shape(const StreamInfo& stream) {
  const std::int64_t height = stream.shape[0];
  const std::int64_t width = stream.shape[1];
  const std::int64_t features = stream.shape[2];
  if (is_nhwc(stream)) {
    return {1, height, width, features};
  }
  if (is_nms(stream)) {
    return {stream.shape[0], 1 + std::int64_t{stream.shape[1]} * kBoxValues};
  }
  switch (stream.format.order) {
    case Order::nchw: return {1, features, height, width};
    case Order::nhw: return {1, height, width};
    case Order::nc: return {1, features};
    default: break;
  }
  fail(ErrorCode::bad_model,
       "'{}' has HailoRT's format order {}; compile the model for RGB input, with tensors or NMS "
       "by class as output",
       stream.name.data(), static_cast<int>(stream.format.order));
}

TensorInfo input_info(const StreamInfo& stream) {
  if (stream.format.type != Type::u8) {
    fail(ErrorCode::bad_model, "its input '{}' has 16 bits; compile it with 8", stream.name.data());
  }
  TensorInfo input{stream.name.data(), DType::u8, frame_shape(stream)};
  if (is_nhwc(stream)) {
    input.layout = Layout::nhwc;
  }
  const Quantization quantization{stream.scale, static_cast<int>(std::lround(stream.zero_point))};
  if (quantization != Quantization()) {
    input.quantization = quantization;
  }
  return input;
}

/// A HEF does not say whether it normalises. Its input's steps span the values that it was
/// calibrated on: pixels start at 0 and reach high, and normalised values do not do both.
bool spans_pixels(const Quantization& steps) {
  constexpr float kHighestNormalized = 16;
  return steps.zero_point <= 0 && steps.scale * 255 > kHighestNormalized;
}

using ByteTable = std::array<std::byte, 256>;

/// The step that stands for each pixel value. HailoRT passes bytes on as they are.
ByteTable tabulate_steps(const Quantization& steps) {
  ByteTable table{};
  for (int pixel = 0; pixel < std::ssize(table); ++pixel) {
    const float step = std::nearbyint(static_cast<float>(pixel) / steps.scale) + steps.zero_point;
    table[pixel] = static_cast<std::byte>(std::clamp(step, 0.F, 255.F));
  }
  return table;
}

/// Each class is a count and then that many boxes, with no gap before the next class.
void list_boxes(const Tensor& by_class, const Shape& image, std::vector<float>& rows) {
  const auto height = static_cast<float>(image[1]);
  const auto width = static_cast<float>(image[2]);
  const std::int64_t most = by_class.shape()[1] / kBoxValues;
  const auto* next = static_cast<const float*>(by_class.view().data);
  rows.clear();
  for (std::int64_t class_id = 0; class_id < by_class.shape()[0]; ++class_id) {
    const float count = *next++;
    if (std::isnan(count) || count < 0 || count > static_cast<float>(most)) {
      fail(ErrorCode::runtime_failed, "HailoRT gave {} boxes of class {}, in room for {}", count,
           class_id, most);
    }
    for (int i = 0; i < static_cast<int>(count); ++i, next += kBoxValues) {
      rows.insert(rows.end(), {next[1] * width, next[0] * height, next[3] * width, next[2] * height,
                               next[4], static_cast<float>(class_id)});
    }
  }
}

class HailoSession final : public Session {
 public:
  HailoSession(Network& network, const ModelInfo& info, const std::vector<TensorInfo>& frames,
               const std::optional<ByteTable>& pixel_steps)
      : network_(network),
        detects_(info.detects),
        pixel_steps_(pixel_steps),
        inputs_(info.inputs),
        quantized_(pixel_steps ? info.inputs : std::vector<TensorInfo>()),
        outputs_(frames),
        table_(TensorView::dense(nullptr, DType::f32, {1, 0, kRowValues})) {}

  const TensorView& input(std::size_t index, const Shape& shape) override {
    return fixed_input(inputs_.views, index, shape);
  }

  std::span<const TensorView> run() override {
    network_.run(pixel_steps_ ? quantize(*pixel_steps_) : inputs_.storage, outputs_.storage);
    if (!detects_) {
      return outputs_.views;
    }
    list_boxes(outputs_.storage[0], inputs_.views[0].shape, rows_);
    table_.data = rows_.data();
    table_.shape[1] = std::ssize(rows_) / kRowValues;
    table_.strides[0] = table_.shape[1] * table_.strides[1];
    return {&table_, 1};
  }

 private:
  const std::vector<Tensor>& quantize(const ByteTable& steps) {
    std::ranges::transform(inputs_.storage[0].bytes(), quantized_.storage[0].bytes().begin(),
                           [&](std::byte pixel) { return steps[std::to_integer<int>(pixel)]; });
    return quantized_.storage;
  }

  Network& network_;
  bool detects_;
  const std::optional<ByteTable>& pixel_steps_;
  HostBuffers inputs_;
  HostBuffers quantized_;
  HostBuffers outputs_;
  std::vector<float> rows_;
  TensorView table_;
};

struct Thresholds {
  std::optional<double> score;
  std::optional<double> iou;
};

class HailoModel final : public Model {
 public:
  HailoModel(const fs::path& path, int device, const Thresholds& thresholds,
             std::optional<bool> normalizes)
      : network_(path, device) {
    std::ranges::transform(network_.inputs().infos, std::back_inserter(info_.inputs), input_info);
    choose_input_values(normalizes);
    for (const StreamInfo& stream : network_.outputs().infos) {
      frames_.push_back({stream.name.data(), DType::f32, frame_shape(stream)});
    }
    info_.outputs = frames_;
    if (std::ranges::any_of(network_.outputs().infos, is_nms)) {
      use_nms(thresholds);
    } else if (thresholds.score || thresholds.iou) {
      fail(ErrorCode::bad_recipe, "it has no NMS for run.options.nms_score or nms_iou to set");
    }
  }

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "hailo"; }
  [[nodiscard]] std::string device() const override { return "npu"; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    return std::make_unique<HailoSession>(network_, info_, frames_, pixel_steps_);
  }

 private:
  void choose_input_values(std::optional<bool> normalizes) {
    std::optional<Quantization>& steps = info_.inputs.front().quantization;
    info_.normalizes = normalizes.value_or(spans_pixels(steps.value_or(Quantization())));
    if (info_.normalizes && steps && info_.inputs.size() == 1) {
      pixel_steps_ = tabulate_steps(*steps);
      steps.reset();
    }
  }

  void use_nms(const Thresholds& thresholds) {
    if (frames_.size() != 1 || info_.inputs.front().layout != Layout::nhwc) {
      fail(ErrorCode::bad_model, "Foveal reads NMS only as the one output of an NHWC image");
    }
    info_.detects = true;
    info_.boxes_per_class = frames_[0].shape[1] / kBoxValues;
    info_.outputs[0].shape = {1, -1, kRowValues};
    const auto set = [&](auto function, std::optional<double> value, std::string_view key) {
      if (value &&
          function(network_.outputs().handles[0], static_cast<float>(*value)) != Status::ok) {
        fail(ErrorCode::bad_recipe, "its NMS is fixed, so run.options.{} cannot be set", key);
      }
    };
    set(api().hailo_vstream_set_nms_score_threshold, thresholds.score, "nms_score");
    set(api().hailo_vstream_set_nms_iou_threshold, thresholds.iou, "nms_iou");
  }

  mutable Network network_;
  /// The outputs as HailoRT writes them.
  std::vector<TensorInfo> frames_;
  /// Set if it takes pixels, in steps of another size than 1.
  std::optional<ByteTable> pixel_steps_;
  ModelInfo info_;
};

std::unique_ptr<Model> load(const fs::path& path, const RunOptions& options) {
  read_compiled_model(path, ModelFormat::hailo);
  return loading(path.string() + " is compiled for a Hailo NPU", [&] {
    refuse_unsupported(options, "hailo", "npu", {"nms_iou", "nms_score", "normalizes"});
    return std::make_unique<HailoModel>(path, options.device_index,
                                        Thresholds{number_option(options, "nms_score", 0, 1),
                                                   number_option(options, "nms_iou", 0, 1)},
                                        flag_option(options, "normalizes"));
  });
}

}  // namespace

const Backend& backend() {
  static const Backend instance{
      "hailo", {ModelFormat::hailo}, library_spec(), [] { return version(); }, load};
  return instance;
}

}  // namespace foveal::hailo
