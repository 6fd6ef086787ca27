// What `foveal convert` needs to know of a recipe, and a model whose runs are Python's.

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <nanobind/stl/optional.h>
#include <algorithm>

#include "arrays.h"
#include "backends/compiled.h"
#include "bringup/dump/dump.h"
#include "core/fail.h"
#include "line/loaded_recipe.h"
#include "ops/fit.h"
#include "pipeline/executors/executor.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/preprocessing/model_input.h"
#include "recipe/stages.h"

namespace foveal::python {
namespace converting {
namespace {

namespace fs = std::filesystem;

/// A recipe's first choice, loaded and checked against its model.
class Original {
 public:
  explicit Original(const Recipe& recipe)
      : keys_(recipe.keys()), loaded_(open_entries(keys_.main, 1, load_model)) {}

  /// The members of foveal._convert.job.Facts.
  [[nodiscard]] nb::dict describe() const {
    const Resolved& resolved = loaded_.resolved;
    const ModelInfo& model = loaded_.model->info();
    const TensorInfo& input = image_input(model);
    // A model that was baked for whole frames takes their bytes.
    const PreprocessOptions options =
        resolved.baked.frame ? PreprocessOptions{.layout = Layout::nhwc} : resolved.preprocess;
    // A first stage does not make what is decoded.
    const Decoding decoding = stages() > 1 ? Decoding() : resolved.decoding;
    nb::dict facts;
    facts["input"] = to_str(input.name);
    facts["dtype"] = to_str(name(input.dtype));
    facts["shape"] = input.shape;
    facts["is_nhwc"] = options.layout == Layout::nhwc;
    facts["size"] = std::pair(options.size.width, options.size.height);
    facts["channels"] = options.channels == Channels::gray ? 1 : 3;
    facts["divisor"] = options.divisor;
    facts["mean"] = std::vector(options.mean.begin(), options.mean.end());
    facts["std"] = std::vector(options.std.begin(), options.std.end());
    facts["is_quantized"] = options.quantization != Quantization();
    facts["keeps_depth"] = options.keep_depth;
    facts["takes_frames"] = resolved.baked.frame.has_value();
    facts["can_split_head"] = decoding.can_split_head;
    facts["joins_boxes"] = decoding.joins_boxes_and_scores;
    facts["has_verdicts"] = loaded_.judge != nullptr;
    facts["named_outputs"] = to_strs(decoding.named_outputs);
    return facts;
  }

  /// The inputs besides the image, for a frame of this size. With none, they must not depend on it.
  [[nodiscard]] nb::dict further_inputs(std::optional<std::pair<int, int>> frame) const {
    const PreprocessOptions& options = loaded_.resolved.preprocess;
    const Geometry geometry =
        frame ? ops::fit_frame(options, {frame->first, frame->second}, options.region)
              : unscaled(options.size);
    nb::dict inputs;
    for (const FurtherInput& input : loaded_.resolved.further_inputs) {
      if (!frame && input.follows_frame()) {
        fail(
            ErrorCode::bad_recipe,
            R"(an NPU's model takes only the image; set model.inputs.{}.from to "tensor-size" or "constant")",
            input.info.name);
      }
      inputs[to_str(input.info.name)] = to_numpy(input.values_for({&geometry, 1}));
    }
    return inputs;
  }

  /// The recipe for a model compiled from this one, which becomes its first fallback. The keys
  /// that are, or lie below, one of `left` go with the original. `runtime` has keys that choose
  /// the new model's device, which no fallback then inherits.
  [[nodiscard]] Recipe recipe_for(const fs::path& compiled, const std::vector<std::string>& left,
                                  const RunKeys& runtime) const {
    Recipe::Keys keys;
    Entries original;
    const Recipe::Keys implied = with_implied_keys();
    for (const Entry& entry : implied.main) {
      const bool is_left = std::ranges::any_of(left, [&](const std::string& key) {
        return entry.key == key || entry.key.starts_with(key + '.');
      });
      (is_left || entry.key == "model.path" ? original : keys.main).push_back(entry);
    }
    keys.main.push_back({.key = "model.path", .items = {compiled.string()}});
    if (const Entry* libraries = find_entry(original, "run.custom_ops")) {
      for (int number = 2; number <= stages(); ++number) {
        keys.main.insert(keys.main.begin(), *libraries)->key =
            fmt::format("stage.{}.run.custom_ops", number);
      }
    }
    for (const auto& [key, value] : runtime) {
      keys.main.push_back({.key = key, .items = {value}});
    }
    if (!runtime.empty() && inherits(original, "run.provider")) {
      original.push_back({.key = "run.device", .items = {std::string("cpu")}});
    }
    keys.fallbacks.push_back(over_original(original, {}));
    for (const Entries& fallback : implied.fallbacks) {
      keys.fallbacks.push_back(over_original(original, fallback));
    }
    return Recipe(std::move(keys));
  }

 private:
  [[nodiscard]] int stages() const { return count_stages(keys_.main); }

  /// Lets a fallback keep its meaning, now that the `original` keys are no longer the recipe's.
  [[nodiscard]] Entries over_original(Entries original, const Entries& fallback) const {
    const bool keeps_stages = stages() > 0 && find_entry(fallback, "model.path") == nullptr;
    if (stages() > 0 && !keeps_stages) {
      std::erase_if(original, [](const Entry& entry) { return is_first_stage_key(entry.key); });
    }
    Entries entries = with_fallback(std::move(original), fallback);
    for (Entry& entry : entries) {
      if (keeps_stages && entry.key == "model.path") {
        entry.key = "stage.1.model.path";
      }
    }
    return entries;
  }

  /// A compiler drops the metadata and the graph that the preset, the labels, the decoding and what
  /// was baked may come from.
  [[nodiscard]] Recipe::Keys with_implied_keys() const {
    const Resolved& resolved = loaded_.resolved;
    Entries entries = with_baked_keys(loaded_.entries, loaded_.model->info());
    if (!resolved.decoding.labels.empty() && find_entry(entries, "model.labels") == nullptr) {
      entries.push_back(
          {.key = "model.labels",
           .items = {resolved.decoding.labels.begin(), resolved.decoding.labels.end()},
           .is_list = true});
    }
    return with_settled_keys({std::move(entries), keys_.fallbacks}, resolved.decoding,
                             /*is_compiled=*/true);
  }

  Recipe::Keys keys_;
  LoadedRecipe loaded_;
};

/// Takes u8 NHWC pixels, and has `run` make the outputs.
class SimulatedModel final : public Model {
 public:
  SimulatedModel(ModelInfo info, nb::handle run) : info_(std::move(info)), run_(run) {}

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "rknn-simulator"; }
  [[nodiscard]] std::string device() const override { return "npu"; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override {
    return std::make_unique<Calls>(*this);
  }

 private:
  class Calls final : public Session {
   public:
    explicit Calls(const SimulatedModel& model)
        : run_(model.run_), pixels_(DType::u8, model.info_.inputs.front().shape) {}

    const TensorView& input(std::size_t index, const Shape& shape) override {
      return fixed_input({&pixels_.view(), 1}, index, shape);
    }

    std::span<const TensorView> run() override {
      const GilHeld held;
      outputs_.clear();
      for (const nb::handle output : run_(to_numpy(Tensor::copy_of(pixels_)))) {
        outputs_.push_back(Tensor::copy_of(view_array(output, "an output")));
      }
      views_.assign(outputs_.begin(), outputs_.end());
      return views_;
    }

   private:
    nb::handle run_;
    Tensor pixels_;
    std::vector<Tensor> outputs_;
    std::vector<TensorView> views_;
  };

  ModelInfo info_;
  nb::handle run_;
};

/// `simulation` is a foveal._convert.images.Simulation, and takes the place of model.path.
ModelLoader loader_for(const Recipe& recipe, nb::handle simulation) {
  ModelInfo info{.inputs = {{nb::cast<std::string>(simulation.attr("input")), DType::u8,
                             nb::cast<Shape>(simulation.attr("shape")), Layout::nhwc}},
                 .normalizes = true};
  for (const auto [output, example] : nb::cast<nb::dict>(simulation.attr("outputs"))) {
    const Array array = view_array(example, "an output");
    info.outputs.push_back({nb::cast<std::string>(output), array.dtype, array.shape});
  }
  return [info, simulation, model = read_settings(recipe.keys().main).model.path](
             const fs::path& path, const RunOptions& run) -> std::unique_ptr<Model> {
    return path == model ? std::make_unique<SimulatedModel>(info, simulation)
                         : load_model(path, run);
  };
}

/// Runs each image, and then calls `done`.
void feed(const Recipe& recipe, nb::handle simulation, const std::vector<fs::path>& images,
          nb::handle done) {
  const LoadedRecipe loaded(
      open_entries(recipe.keys().main, 1, loader_for(recipe, simulation), models_of(recipe)),
      /*diagnoses=*/true);
  const std::unique_ptr<Executor> executor = make_executor(loaded, {.warms_up = false});
  for (const fs::path& image : images) {
    without_gil([&] { executor->run_one(read_frame(image, loaded.resolved.reading)); });
    done();
  }
}

void dump_simulated(const Recipe& recipe, nb::handle simulation,
                    const std::vector<fs::path>& images, const fs::path& folder) {
  const dump::Options options{.folder = folder, .load = loader_for(recipe, simulation)};
  without_gil([&] { dump::dump(recipe, {images.begin(), images.end()}, options); });
}

}  // namespace
}  // namespace converting

void bind_converting(nb::module_& module) {
  using converting::Original;
  nb::class_<Original>(module, "Original")
      .def(nb::init<const Recipe&>())
      .def("describe", &Original::describe)
      .def("further_inputs", &Original::further_inputs, nb::arg().none())
      .def("recipe_for", &Original::recipe_for);
  module.def("feed", converting::feed);
  module.def("dump_simulated", converting::dump_simulated);
}

}  // namespace foveal::python
