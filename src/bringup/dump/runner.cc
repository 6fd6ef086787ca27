#include <algorithm>
#include <cstring>
#include <map>

#include "bringup/dump/source.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "graph/onnx.h"
#include "line/loaded_recipe.h"
#include "ops/cuda/transfer.h"
#include "pipeline/executors/executor.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/stages/staged_model.h"
#include "recipe/parser.h"
#include "recipe/stages.h"

namespace foveal::dump {
namespace {

/// Above 1 only for a model whose batch is fixed so.
std::int64_t batch_of(const Shape& input) {
  return input.size() == 4 ? std::max<std::int64_t>(input[0], 1) : 1;
}

/// A copy of the first image's part. `known` is the file's quantisation, where the runtime has
/// none.
Tensor copy_first(TensorView view, std::int64_t batch, std::optional<Quantization> known) {
  if (!view.shape.empty() && view.shape[0] == batch) {
    view.shape[0] = 1;
  }
  view.quantization = view.quantization ? view.quantization : known;
  return ops::cuda::to_host(view);
}

NamedTensor record(const TensorInfo& tensor, const TensorView& view, const ModelInfo& model,
                   const Graph& graph) {
  const auto listed = std::ranges::find(graph.tensors, tensor.name, &GraphTensor::name);
  const bool is_known = !tensor.name.empty() && listed != graph.tensors.end();
  return {tensor.name, copy_first(view, batch_of(image_input(model).shape),
                                  is_known ? listed->quantization : std::nullopt)};
}

/// The inputs besides the image, by their index.
using OtherInputs = std::map<std::size_t, Tensor>;

/// Copies what goes into a model and what comes out, so that an executor runs as it always does.
class Recorder final : public Model {
 public:
  Recorder(std::shared_ptr<Model> model, const Graph& graph, Capture& capture, OtherInputs& others)
      : model_(std::move(model)), graph_(graph), capture_(capture), others_(others) {}

  [[nodiscard]] const ModelInfo& info() const override { return model_->info(); }
  [[nodiscard]] std::string backend() const override { return model_->backend(); }
  [[nodiscard]] std::string device() const override { return model_->device(); }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    return std::make_unique<Recording>(*this);
  }

 private:
  class Recording final : public Session {
   public:
    explicit Recording(const Recorder& owner)
        : owner_(owner), session_(owner.model_->open_session()) {}

    const TensorView& input(std::size_t index, const Shape& shape) override {
      return inputs_[index] = session_->input(index, shape);
    }

    std::span<const TensorView> run() override {
      // Of a frame's tiles, it keeps the first.
      if (!owner_.capture_.outputs.empty()) {
        return session_->run();
      }
      const ModelInfo& model = owner_.info();
      // A runtime may use the input's memory for something else as it runs.
      for (const auto& [index, input] : inputs_) {
        if (index == image_index(model)) {
          owner_.capture_.input = record(model.inputs[index], input, model, owner_.graph_);
        } else {
          owner_.others_[index] = Tensor::copy_of(input);
        }
      }
      const std::span<const TensorView> outputs = session_->run();
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        owner_.capture_.outputs.push_back(
            record(model.outputs[i], outputs[i], model, owner_.graph_));
      }
      return outputs;
    }

   private:
    const Recorder& owner_;
    std::unique_ptr<Session> session_;
    std::map<std::size_t, TensorView> inputs_;
  };

  std::shared_ptr<Model> model_;
  const Graph& graph_;
  Capture& capture_;
  OtherInputs& others_;
};

/// Outputs are dumped and compared even where nothing says what they mean.
OpenModel open_for_dump(const Recipe& recipe, const ModelLoader& load) {
  OpenModel opened = load ? open_entries(entries_of(recipe, 0), 1, load, models_of(recipe))
                          : open_model(recipe, 1);
  if (!opened.model->info().detects && !names_decoder(opened.entries)) {
    opened.entries.push_back(parse_override("decode.type", "raw", "the default", false).front());
  }
  return opened;
}

std::string precision_of(const Graph& graph, const Model& model, Precision asked) {
  bool has_integers = model.device().find("npu") != std::string::npos ||
                      std::ranges::any_of(model.info().outputs, [](const auto& output) {
                        return output.quantization.has_value();
                      });
  // A GPU's "float" is often f16 or TF32.
  bool has_halves = asked != Precision::f32 || model.device() != "cpu" ||
                    image_input(model.info()).dtype == DType::f16;
  for (const GraphTensor& tensor : graph.tensors) {
    const bool is_narrow = tensor.dtype == DType::i8 || tensor.dtype == DType::u8;
    has_integers = has_integers || tensor.quantization || (tensor.is_weight && is_narrow);
    has_halves = has_halves || tensor.dtype == DType::f16;
  }
  if (has_integers) {
    return "int8";
  }
  return has_halves ? "f16" : "f32";
}

/// A model with further outputs, fed with inputs that were captured before.
class Exposed {
 public:
  explicit Exposed(std::unique_ptr<Model> model)
      : model_(std::move(model)), session_(model_->open_session()) {}

  [[nodiscard]] std::int64_t batch() const { return batch_of(image_input(model_->info()).shape); }

  std::span<const TensorView> run(const Tensor& input, const OtherInputs& others) {
    for (const auto& [index, values] : others) {
      copy_elements(values, session_->input(index, values.shape()));
    }
    Shape shape = input.shape();
    shape[0] *= batch();
    const TensorView& buffer = session_->input(image_index(model_->info()), shape);
    require(buffer.is_dense(), "the backend {} pads its input", model_->backend());
    std::memcpy(buffer.data, input.bytes().data(), input.bytes().size());
    return session_->run();
  }

 private:
  std::unique_ptr<Model> model_;
  std::unique_ptr<Session> session_;
};

class Runner final : public Source {
 public:
  explicit Runner(OpenModel opened)
      : graph_(read_graph(model_files(opened.entries).front())),
        recipe_(recording(std::move(opened)), /*diagnoses=*/true),
        format_(detect_model_format(resolved().model)),
        executor_(make_executor(recipe_, {.warms_up = false, .batches_tiles = false})) {
    if (resolved().tile.enabled) {
      warn_once("first tile", "the tensors are of each image's first tile, and the answers of all");
    }
    layers = list_layers(graph_);
    has_runtime_dump = format_ == ModelFormat::ascend;
    // They are the first stage's, whose outputs are not the model's.
    for (Layer& layer : layers) {
      layer.is_output = layer.is_output && count_stages(recipe_.entries) < 2;
    }
    const Model& model = *recipe_.model;
    about = {.model = resolved().model.string(),
             .backend = model.backend(),
             .device = model.device(),
             .precision = precision_of(graph_, model, resolved().run.precision),
             .reduce = resolved().reduce,
             .threshold = resolved().decoding.reporting.threshold,
             .ranks_outputs = resolved().decoding.has_ranked_rows,
             .is_baked = resolved().baked.frame.has_value(),
             .labels = resolved().decoding.labels};
  }

  Capture capture(std::size_t image) override {
    capture_ = {};
    const Frame frame = read_frame(images[image], resolved().reading);
    try {
      capture_.result = recipe_.run_and_judge(*executor_, frame);
    } catch (const Error& error) {
      // With outputs, it is the decoder that has refused them.
      if (capture_.outputs.empty()) {
        throw;
      }
      capture_.failure = error.what();
    }
    others_by_image_[image] = others_;
    return std::move(capture_);
  }

  void measure(std::span<Layer> chosen, const Tensor& input) override {
    // Few ONNX files give the shapes between their nodes, so it asks the model, on the CPU.
    RunOptions run{.custom_ops = resolved().run.custom_ops,
                   .threads = resolved().run.threads,
                   .streams = 1,
                   .optimization = Optimization::none};
    std::vector<Layer*> asked;
    for (Layer& layer : chosen) {
      const std::optional<Shape>& shape = layer.source.shape;
      if (format_ == ModelFormat::onnx && (!shape || std::ranges::count(*shape, -1) > 0)) {
        run.extra_outputs.push_back(shape_output(layer.source.name));
        asked.push_back(&layer);
      }
      layer.bytes = bytes_of(layer, shape.value_or(Shape()), input);
    }
    if (!asked.empty()) {
      Exposed shapes(load_model(resolved().model, run));
      const std::span<const TensorView> answers = shapes.run(input, others_).last(asked.size());
      for (std::size_t i = 0; i < asked.size(); ++i) {
        const auto* axes = static_cast<const std::int64_t*>(answers[i].data);
        asked[i]->bytes = bytes_of(*asked[i], {axes, axes + answers[i].element_count()}, input);
      }
    }
  }

  void expose(std::span<const Layer> group) override {
    exposed_.reset();
    group_ = group;
    RunOptions exposing = resolved().run;
    for (const Layer& layer : group) {
      exposing.extra_outputs.push_back(layer.source.name);
    }
    exposed_ = std::make_unique<Exposed>(load_stages(recipe_.entries, exposing));
  }

  LayerReader read_layers(std::size_t image, const Tensor& input) override {
    const auto own = others_by_image_.find(image);
    const std::span<const TensorView> views =
        exposed_->run(input, own != others_by_image_.end() ? own->second : others_);
    LayerReader reader{[this, inner = views.last(group_.size())](std::size_t index) {
      return copy_first(inner[index], exposed_->batch(), group_[index].source.quantization);
    }};
    const ModelInfo& info = recipe_.model->info();
    for (std::size_t i = 0; i < info.outputs.size(); ++i) {
      reader.outputs.push_back(record(info.outputs[i], views[i], info, graph_).tensor);
    }
    return reader;
  }

  void let_runtime_dump(const Tensor& input, const std::filesystem::path& folder) override {
    RunOptions run = resolved().run;
    run.options["dump"] = folder;
    run.streams = 1;
    Exposed(load_model(resolved().model, run)).run(input, others_);
  }

 private:
  [[nodiscard]] const Resolved& resolved() const { return recipe_.resolved; }

  OpenModel recording(OpenModel opened) {
    opened.model = std::make_shared<Recorder>(std::move(opened.model), graph_, capture_, others_);
    return opened;
  }

  /// A dynamic axis is taken to be as long as the input's.
  static double bytes_of(const Layer& layer, const Shape& shape, const Tensor& input) {
    const DType likely = input.dtype() == DType::f16 ? DType::f16 : DType::f32;
    double bytes =
        size_of(layer.source.dtype.value_or(layer.source.quantization ? DType::u8 : likely));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t of_input = axis < input.shape().size() ? input.shape()[axis] : 1;
      bytes *= shape[axis] < 0 ? of_input : shape[axis];
    }
    return bytes;
  }

  Graph graph_;
  Capture capture_;
  /// Those of the latest image, and of each.
  OtherInputs others_;
  std::map<std::size_t, OtherInputs> others_by_image_;
  LoadedRecipe recipe_;
  ModelFormat format_;
  std::unique_ptr<Executor> executor_;
  std::span<const Layer> group_;
  std::unique_ptr<Exposed> exposed_;
};

}  // namespace

std::unique_ptr<Source> open_runner(const Recipe& recipe, std::vector<std::string> images,
                                    const ModelLoader& load) {
  auto runner = std::make_unique<Runner>(open_for_dump(recipe, load));
  runner->images = std::move(images);
  return runner;
}

}  // namespace foveal::dump
