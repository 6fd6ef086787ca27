#include "bringup/teach/backbone.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "bank/features.h"
#include "bringup/teach/layers.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "graph/onnx.h"
#include "graph/onnx_cut.h"
#include "ops/plan.h"
#include "pipeline/preprocessing/resolve.h"
#include "pipeline/settings.h"

namespace foveal::teach {
namespace {

namespace fs = std::filesystem;

/// A model on the CPU, with images of one size.
class Trial {
 public:
  Trial(const fs::path& file, const RunOptions& run, const PreprocessOptions& preprocess, Size size)
      : model_(load_model(file, run)), session_(model_->open_session()), size_(size) {
    const ModelInfo& info = model_->info();
    for (std::size_t i = 0; i < info.inputs.size(); ++i) {
      Shape shape = info.inputs[i].shape;
      if (i == image_index(info)) {
        const std::array axes = ops::shape_for(preprocess, size);
        std::copy(axes.end() - 3, axes.end(), shape.end() - 3);
      }
      std::ranges::replace(shape, -1, 1);
      const TensorView& input = session_->input(i, shape);
      image_ = i == image_index(info) ? input : image_;
    }
    layout_ = preprocess.layout;
  }

  [[nodiscard]] const ModelInfo& info() const { return model_->info(); }
  [[nodiscard]] bool takes_spots() const { return image_.dtype == DType::f32; }

  /// On zeros, with ones in `spot`.
  std::span<const TensorView> run(Rect spot = {}) {
    const Tensor input(image_.dtype, image_.shape);
    std::ranges::fill(input.bytes(), std::byte{0});
    const std::int64_t step = layout_ == Layout::nhwc ? image_.shape.back() : 1;
    for (std::int64_t y = spot.y; y < spot.y + spot.height; ++y) {
      std::fill_n(static_cast<float*>(input.view().data) + (y * size_.width + spot.x) * step,
                  spot.width * step, 1.F);
    }
    copy_elements(input, image_);
    return session_->run();
  }

 private:
  std::unique_ptr<Model> model_;
  std::unique_ptr<Session> session_;
  Size size_;
  Layout layout_;
  TensorView image_;
};

RunOptions plainly(const RunOptions& run) {
  return {.custom_ops = run.custom_ops,
          .threads = run.threads,
          .streams = 1,
          .optimization = Optimization::none};
}

/// Those that depend on the pixels, with their shapes for one image.
std::vector<NodeOutput> measure_nodes(const OnnxDocument& whole, const OpenModel& opened,
                                      const PreprocessOptions& preprocess, Size size) {
  const ModelInfo& info = opened.model->info();
  const TensorInfo& image = info.inputs[image_index(info)];
  std::set<std::string> variables{image.name};
  std::vector<NodeOutput> nodes;
  RunOptions run = plainly(opened.run);
  for (const OnnxNode& node : whole.nodes) {
    if (node.type != "Shape" && !node.outputs.empty() &&
        std::ranges::any_of(node.reads(), [&](auto& name) { return variables.contains(name); })) {
      variables.insert(node.outputs.begin(), node.outputs.end());
      if (node.type.find("Sequence") == std::string::npos) {
        nodes.push_back({&node});
        run.extra_outputs.push_back(shape_output(node.outputs.front()));
      }
    }
  }
  Trial trial(whole.source, run, preprocess, size);
  const std::span answers = trial.run().last(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto* axes = static_cast<const std::int64_t*>(answers[i].data);
    Shape& shape = nodes[i].shape = {axes, axes + answers[i].element_count()};
    if (!shape.empty() && image.shape.size() == 4 && shape[0] == image.shape[0]) {
      shape[0] = 1;
    }
  }
  return nodes;
}

void set_input_size(OnnxDocument& part, const PreprocessOptions& preprocess, Size size) {
  OnnxValue& input = part.inputs.front();
  std::vector<OnnxAxis> axes = input.axes().value_or(std::vector<OnnxAxis>(4));
  const std::array lengths = ops::shape_for(preprocess, size);
  std::transform(lengths.end() - 3, lengths.end(), axes.end() - 3,
                 [](std::int64_t length) { return OnnxAxis{length}; });
  input = OnnxValue::tensor(input.name, input.dtype().value_or(DType::f32), axes);
}

std::vector<TensorView> first_images(std::span<const TensorView> outputs) {
  std::vector<TensorView> firsts(outputs.begin(), outputs.end());
  for (TensorView& output : firsts) {
    output.shape.at(0) = 1;
  }
  return firsts;
}

/// Padding and strides move a feature's centre by up to half a cell, each family in its own way. So
/// it sees where the features change for a spot in a known place.
void measure_shifts(Trial& trial, Backbone& backbone) {
  constexpr int kSpot = 4;
  constexpr int kSpots = 8;
  const auto [width, height] = backbone.input;
  bank::Features plain;
  plain.load(backbone.layers, first_images(trial.run()));
  // The weight of the changes, and their moments about the spots in cells.
  std::vector<std::array<double, 3>> sums(backbone.layers.size());
  for (int i = -kSpots / 2; i < kSpots / 2; ++i) {
    const Rect spot{width / 2 + i * kSpot, height / 2 + i * kSpot, kSpot, kSpot};
    bank::Features marked;
    marked.load(backbone.layers, first_images(trial.run(spot)));
    for (std::size_t index = 0; index < sums.size(); ++index) {
      const Size grid = backbone.layers[index].grid;
      for (int cell = 0; cell < grid.width * grid.height; ++cell) {
        const auto [row, column] = std::div(cell, grid.width);
        const double change =
            ops::squared_distance(plain.of_layer(index)[cell], marked.of_layer(index)[cell]);
        sums[index][0] += change;
        sums[index][1] += change * ((spot.x + kSpot / 2.0) * grid.width / width - column - 0.5);
        sums[index][2] += change * ((spot.y + kSpot / 2.0) * grid.height / height - row - 0.5);
      }
    }
  }
  for (std::size_t index = 0; index < sums.size(); ++index) {
    const auto [weight, x, y] = sums[index];
    if (weight <= 0) {
      fail(ErrorCode::bad_model, "the backbone's features do not change with the image");
    }
    backbone.layers[index].shift_x = static_cast<float>(std::clamp(x / weight, -0.5, 0.5));
    backbone.layers[index].shift_y = static_cast<float>(std::clamp(y / weight, -0.5, 0.5));
  }
}

Backbone write_at_size(OnnxDocument part, const OpenModel& opened,
                       const PreprocessOptions& preprocess, Size size, const fs::path& output) {
  constexpr int kRoomForSpots = 32;
  set_input_size(part, preprocess, size);
  part.write(output);
  Trial trial(output, plainly(opened.run), preprocess, size);
  Backbone backbone{size};
  const std::vector<OnnxAxis> batch = part.inputs.front().axes().value_or(std::vector<OnnxAxis>(4));
  const std::vector outputs = first_images(trial.run());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::optional layer = as_layer(outputs[i].shape, size);
    if (!layer) {
      fail(ErrorCode::bad_model, "at {}x{}, the backbone's '{}' is {}, which is no map of that",
           size.width, size.height, part.outputs[i].name, describe(outputs[i].shape));
    }
    backbone.layers.push_back(*layer);
    std::vector<OnnxAxis> axes{batch.size() == 4 ? batch.front() : OnnxAxis{1}};
    std::transform(outputs[i].shape.begin() + 1, outputs[i].shape.end(), std::back_inserter(axes),
                   [](std::int64_t length) { return OnnxAxis{length}; });
    part.outputs[i] = OnnxValue::tensor(part.outputs[i].name, outputs[i].dtype, axes);
  }
  if (trial.takes_spots() && std::min(size.width, size.height) >= kRoomForSpots) {
    measure_shifts(trial, backbone);
  }
  part.write(output);
  return backbone;
}

}  // namespace

Size input_for(Size area) {
  constexpr double kPixels = 320 * 320;
  constexpr double kMostEnlarged = 2;
  constexpr int kStep = 16;
  constexpr int kShortest = 64;
  const double scale = std::min(std::sqrt(kPixels / area.width / area.height), kMostEnlarged);
  const auto side = [&](int length) {
    return std::max(static_cast<int>(std::lround(length * scale / kStep)) * kStep, kShortest);
  };
  return {side(area.width), side(area.height)};
}

Backbone cut_backbone(const OpenModel& whole, Size wanted, const fs::path& output) {
  const fs::path file = read_settings(whole.entries).model.path;
  const PreprocessOptions preprocess = resolve_preprocess(whole.entries, &whole.model->info());
  const Size own = preprocess.size != Size{} ? preprocess.size : Size{256, 256};
  const OnnxDocument document = OnnxDocument::read(file);
  const std::vector names = choose_layers(measure_nodes(document, whole, preprocess, own), own);
  if (names.empty()) {
    fail(
        ErrorCode::bad_model,
        "{} has no layer to take features from: none is a map or tokens of 16 to 2048 channels, at "
        "a stride of 4 to 32; give an image classifier as --backbone, such as the one from `foveal "
        "export resnet18`",
        file.string());
  }
  OnnxDocument part = onnx_up_to(document, names);
  // They are about the whole model, and its own size.
  part.metadata.clear();
  part.value_infos.clear();
  Backbone backbone;
  if (!error_of([&] { backbone = write_at_size(part, whole, preprocess, wanted, output); })) {
    return backbone;
  }
  return write_at_size(part, whole, preprocess, own, output);
}

}  // namespace foveal::teach
