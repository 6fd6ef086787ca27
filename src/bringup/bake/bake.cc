#include "bringup/bake/bake.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "bringup/bake/baked_recipe.h"
#include "bringup/bake/deviation.h"
#include "bringup/bake/front.h"
#include "bringup/recipe_files.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "graph/onnx.h"
#include "io/codecs/codec.h"
#include "pipeline/loaded_model.h"
#include "pipeline/loading/no_model.h"
#include "pipeline/preprocessing/further_inputs.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/preprocessing/resolve.h"
#include "pipeline/settings.h"
#include "tasks/metadata.h"

namespace foveal::bake {
namespace {

namespace fs = std::filesystem;

std::optional<RawFormat> frames_to_take(const Options& options, const Settings& settings) {
  if (options.normalize_only) {
    return std::nullopt;
  }
  require(!options.raw.empty(),
          "say which frames the model is to take, as in --raw nv12:1920x1080, or pass "
          "--normalize-only");
  const RawFormat frames = RawFormat::parse(options.raw);
  require(is_bakeable(frames.spec),
          "frames of {} cannot be baked, only 8-bit RGB, grey and YUV; --normalize-only takes any",
          describe(frames.spec));
  checked_size(frames.spec.width, frames.spec.height, settings.input.max_megapixels);
  if (settings.tile.enabled || !settings.preprocess.steps.empty()) {
    fail(ErrorCode::bad_recipe, "{} cannot be baked; --normalize-only leaves that to Foveal",
         settings.tile.enabled ? "[tile]" : "preprocess.steps");
  }
  return frames;
}

OnnxDocument read_original(const Settings& settings) {
  if (settings.model.path.empty()) {
    fail_for_no_model();
  }
  if (settings.preprocess.keep_depth) {
    fail(ErrorCode::bad_recipe, "preprocess.keep_depth cannot be baked: a baked model takes bytes");
  }
  const std::string path = settings.model.path;
  if (const ModelFormat format = detect_model_format(path); format != ModelFormat::onnx) {
    fail(ErrorCode::bad_model, "only an ONNX model can be baked, and {} is {}", path, name(format));
  }
  OnnxDocument document = OnnxDocument::read(path);
  if (settings.baked.frame ||
      std::ranges::any_of(document.metadata, [](auto& note) { return note.first == kBakedNote; })) {
    fail(ErrorCode::bad_model, "{} is baked already; start from the original", path);
  }
  if (document.opset() < OnnxBuilder::kOldestOpset) {
    fail(ErrorCode::bad_model, "{} has opset {}, and baking needs {} or later; export it anew",
         path, document.opset(), OnnxBuilder::kOldestOpset);
  }
  return document;
}

TensorInfo info_of(const OnnxValue& input) {
  const std::optional dtype = input.dtype();
  const std::optional axes = input.axes();
  if (!dtype || !axes) {
    fail(ErrorCode::bad_model,
         "the model does not declare its input '{}' as a tensor of numbers with a shape",
         input.name);
  }
  TensorInfo info{input.name, *dtype, Shape(axes->size())};
  std::ranges::transform(*axes, info.shape.begin(), &OnnxAxis::length);
  return info;
}

/// The inputs and the metadata as a runtime would give them, so that the model need not load here.
ModelInfo info_of(const OnnxDocument& document) {
  ModelInfo info{.metadata = {document.metadata.begin(), document.metadata.end()}};
  for (const OnnxValue& input : document.inputs) {
    if (std::ranges::count(document.weights, input.name, &OnnxWeight::name) == 0) {
      info.inputs.push_back(info_of(input));
    }
  }
  for (const OnnxValue& output : document.outputs) {
    Shape& shape = info.outputs.emplace_back(TensorInfo{output.name}).shape;
    for (const OnnxAxis& axis : output.axes().value_or(std::vector<OnnxAxis>())) {
      shape.push_back(axis.length);
    }
  }
  return info;
}

/// The user did not name this file, so only an earlier recipe for the same model may be replaced.
void refuse_to_replace_recipe(const fs::path& file, const fs::path& model) {
  if (!fs::exists(file)) {
    return;
  }
  fs::path named;
  try {
    named = read_settings(Recipe::load(file).keys().main).model.path;
  } catch (const Error&) {
    named.clear();
  }
  require(
      fs::weakly_canonical(fs::absolute(model)) == fs::weakly_canonical(fs::current_path() / named),
      "the new recipe would overwrite {}, which is not for {}; choose another name", file.string(),
      model.string());
}

class Baker {
 public:
  Baker(const Recipe& recipe, const Options& options)
      : options_(options),
        keys_(recipe.keys()),
        settings_(read_settings(keys_.main)),
        frames_(frames_to_take(options, settings_)),
        document_(read_original(settings_)),
        info_(info_of(document_)),
        old_input_(image_input(info_)),
        graph_(document_) {
    add_ultralytics_defaults(info_, keys_.main);
    add_anomalib_defaults(info_, [&] { return read_onnx_graph(settings_.model.path); }, keys_.main);
    preprocess_ = resolve_preprocess(keys_.main, &info_);
    preprocess_.device = {};
    resolve_labels(settings_.model, info_);
  }

  Report run(const Progress& progress) {
    const auto old_value = std::ranges::find(document_.inputs, old_input_.name, &OnnxValue::name);
    const std::vector<OnnxAxis> axes = old_value->axes().value_or(std::vector<OnnxAxis>());
    const OnnxAxis batch = axes.size() == 4 ? axes.front() : OnnxAxis{1};
    const OnnxValue input = frames_ ? take_frames(*frames_, batch) : take_pixels(axes, batch);
    if (axes.size() == 3) {
      graph_.drop_first_axis(result_);
    }
    graph_.name_result(old_input_.name);

    trial_.front = {.ir_version = document_.ir_version,
                    .opsets = {{"", document_.opset()}},
                    .inputs = {input},
                    .outputs = {*old_value}};
    graph_.prepend_to(trial_.front);
    trial_.reading = settings_.read_options(/*is_judged=*/false);
    report_.deviation = measure_deviation(trial_, options_.inputs, progress);

    report_.input = info_of(input);
    report_.tensor = old_input_;
    std::erase_if(document_.value_infos,
                  [&](auto& value) { return value.name == old_input_.name; });
    document_.value_infos.push_back(std::exchange(*old_value, input));
    graph_.prepend_to(document_);
    write();
    return std::move(report_);
  }

 private:
  OnnxValue take_frames(const RawFormat& frames, const OnnxAxis& batch) {
    const ops::Plan plan = plan_for(frames.spec);
    try_tensor(plan);
    result_ = add_preprocessing(graph_, plan, batch.length);
    trial_.frames = frames;
    trial_.exact = preprocess_;
    report_.frame = raw_text(frames.spec);
    if (frames.stride > 0 || frames.rows > 0) {
      report_.notes.emplace_back(
          "the model takes packed rows; Foveal leaves a frame's padding out as it copies it in");
    }
    const std::array shape = baked_shape(frames.spec);
    return OnnxValue::tensor(graph_.free_input_name(), DType::u8,
                             {batch, {shape[1]}, {shape[2]}, {shape[3]}});
  }

  OnnxValue take_pixels(const std::vector<OnnxAxis>& axes, const OnnxAxis& batch) {
    const PreprocessOptions& p = preprocess_;
    if (p.dtype == DType::u8 && p.layout == Layout::nhwc &&
        ops::tabulate_elements(p) == ops::tabulate_elements(ops::as_pixels(p, p.dtype, p.layout))) {
      fail(ErrorCode::bad_model, "{} takes u8 NHWC pixels already", settings_.model.path.string());
    }
    if (!options_.raw.empty()) {
      report_.notes.emplace_back("with --normalize-only any frame will do, so --raw is not used");
    }
    result_ = add_normalization(graph_, p);
    const std::span sides = std::span(axes).last(p.layout == Layout::nchw ? 2 : 3);
    const auto side = [&](std::size_t i) {
      return static_cast<int>(sides[i].length > 0 ? sides[i].length : 256);
    };
    const PixelFormat format = ops::pixel_format(p.channels);
    trial_.frames = {{format, side(1), side(0)}};
    trial_.exact = {.fit = Fit::none,
                    .channels = p.channels,
                    .divisor = p.divisor,
                    .mean = p.mean,
                    .std = p.std,
                    .layout = p.layout,
                    .dtype = p.dtype,
                    .quantization = p.quantization};
    return OnnxValue::tensor(graph_.free_input_name(), DType::u8,
                             {batch, sides[0], sides[1], {channel_count(format)}});
  }

  [[nodiscard]] ops::Plan plan_for(const ImageSpec& frame) const {
    try {
      return {preprocess_, frame, preprocess_.region};
    } catch (const Error& error) {
      fail(ErrorCode::bad_recipe, "the recipe cannot take frames of {}: {}", describe(frame),
           error.what());
    }
  }

  /// A dynamic model often takes only some sizes, and its file does not say which.
  void try_tensor(const ops::Plan& plan) const {
    if (std::ranges::count(std::span(old_input_.shape).last(3), -1) == 0) {
      return;
    }
    const auto model = load_model(
        settings_.model.path, {.custom_ops = settings_.run.custom_ops, .threads = 1, .streams = 1});
    const std::array axes = ops::shape_for(plan.options, plan.geometry.tensor);
    const Shape shape(axes.begin(), axes.end());
    try {
      const std::unique_ptr<Session> session = model->open_session();
      bind_first_image(*session, model->info(), shape);
      for (const FurtherInput& input : resolve_further_inputs(keys_.main, model->info())) {
        const Tensor values = input.values_for({&plan.geometry, 1});
        copy_elements(values, session->input(input.index, values.shape()));
      }
      session->run();
    } catch (const Error& error) {
      fail(
          ErrorCode::bad_recipe,
          "frames of {} give {}, which the model does not take; see preprocess.size and stride: {}",
          describe(plan.pixels.frame), describe(shape), error.what());
    }
  }

  void write() {
    const BakedOptions baked{frames_ ? std::optional(frames_->spec) : std::nullopt,
                             old_input_.shape, old_input_.dtype};
    const BakedRecipe rewritten = rewrite_recipe(keys_, options_.output, preprocess_, baked);
    if (frames_ && !rewritten.dropped.empty()) {
      report_.notes.push_back(
          fmt::format("left out of the recipe, since the graph does that work: {}",
                      fmt::join(rewritten.dropped, ", ")));
    }
    report_.model = options_.output;
    report_.weights = document_.files().size() > 1 ? onnx_weights_file(options_.output) : "";
    report_.recipe = fs::path(options_.output).replace_extension(".toml");
    report_.opset = graph_.opset();
    for (const OnnxNode& node : graph_.nodes()) {
      report_.operators.push_back(node.type);
    }
    document_.metadata.emplace_back(kBakedNote, rewritten.note);
    document_.write(options_.output);
    rewritten.recipe.save(report_.recipe);
  }

  const Options& options_;
  Recipe::Keys keys_;
  Settings settings_;
  std::optional<RawFormat> frames_;
  OnnxDocument document_;
  ModelInfo info_;
  const TensorInfo& old_input_;
  PreprocessOptions preprocess_;
  OnnxBuilder graph_;
  /// The last tensor in `graph_`.
  OnnxBuilder::Name result_;
  Trial trial_;
  Report report_;
};

}  // namespace

Report bake(const Recipe& recipe, const Options& options, const Progress& progress) {
  const fs::path recipe_file = fs::path(options.output).replace_extension(".toml");
  require_output(options.output, ".onnx");
  require_output(recipe_file, ".toml");
  std::vector<fs::path> inputs = files_of(recipe);
  inputs.insert(inputs.end(), options.inputs.begin(), options.inputs.end());
  for (const fs::path& output : {options.output, recipe_file, onnx_weights_file(options.output)}) {
    refuse_to_overwrite(output, inputs);
  }
  refuse_to_replace_recipe(recipe_file, options.output);
  return Baker(recipe, options).run(progress);
}

}  // namespace foveal::bake
