#include "pipeline/preprocessing/baked.h"

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "io/raw.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/settings.h"
#include "recipe/parser.h"

namespace foveal {
namespace {

/// What every baked graph fixes.
auto baked_values(const Settings& settings) {
  const PreprocessSettings& p = settings.preprocess;
  return std::tie(p.channels, p.keep_depth, p.divisor, p.mean, p.std, p.layout, p.dtype,
                  p.quantization, p.quantize_pixels, settings.baked.frame);
}

/// What a graph that takes whole frames also fixes.
auto baked_geometry(const Settings& settings) {
  const PreprocessOptions& p = settings.preprocess;
  return std::make_tuple(p.region, p.rotate, p.flip, p.steps.size(), p.size, p.fit, p.short_side,
                         p.max_side, p.crop_pct, p.crop_mode, p.crop_rounding, p.anchor, p.rounding,
                         p.upscale, p.stride, p.pad, p.resize, p.pillow, p.gain,
                         settings.baked.tensor_shape, settings.baked.tensor_dtype);
}

void require_as_baked(const Entry& entry, const Settings& baked) {
  Settings stated = baked;
  preprocess_table().assign(entry, stated.preprocess);
  baked_table().assign(entry, stated.baked);
  if (baked_values(stated) != baked_values(baked) ||
      (baked.baked.frame && baked_geometry(stated) != baked_geometry(baked))) {
    entry.reject(fmt::format(
        "= {} is not what was baked into the model; set it for the original and bake that again",
        entry.text));
  }
}

/// Why the rest of the recipe cannot go with a model that takes whole frames, or nothing.
std::string_view obstacle_to_whole_frames(const Settings& settings) {
  if (settings.tile.enabled) {
    return "[tile]";
  }
  if (settings.input.reduce > 1) {
    return "input.reduce";
  }
  if (!settings.preprocess.steps.empty()) {
    return "preprocess.steps";
  }
  return settings.preprocess.device.kind != Device::Kind::cpu ? "preprocess.device" : "";
}

bool assign_baked_frame(const Entry& entry, BakedOptions& baked) {
  const std::optional text = values::Text::read(entry);
  baked.frame.reset();
  if (!text || text->empty()) {
    return text.has_value();
  }
  try {
    const RawFormat format = RawFormat::parse(*text);
    baked.frame = format.spec;
    return is_bakeable(format.spec) && format.stride == 0 && format.rows == 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

const Table<BakedOptions>& baked_table() {
  using namespace values;
  using B = BakedOptions;
  using T = Table<B>;
  static const T table({
      T::custom<&B::frame>(
          "baked.frame",
          R"(8-bit RGB, grey or YUV frames, such as "nv12:1920x1080", or "" for none)",
          "The model does all of [preprocess] itself, and takes these.", assign_baked_frame),
      T::key<&B::tensor_shape>("baked.tensor_shape", Numbers{whole(-1, kMaxSide)},
                               "The model's input before baking; -1 is dynamic."),
      T::key<&B::tensor_dtype>("baked.tensor_dtype", tensor_types(), "That input's type."),
  });
  return table;
}

bool shapes_pixels(std::string_view key) {
  return key == "preset" || key.starts_with("baked.") ||
         (key.starts_with("preprocess.") && key != "preprocess.device" &&
          key != "preprocess.tile_rows");
}

Entries with_baked_keys(Entries entries, const ModelInfo& model) {
  const auto note = model.metadata.find(kBakedNote);
  if (note == model.metadata.end()) {
    return entries;
  }
  std::vector<KeyInfo> known;
  list_pipeline_keys(known);
  const Entries noted =
      checked_entries(known, parse_recipe(note->second, "the model's metadata", {}).main);
  const Settings baked = read_settings(noted);
  for (const Entry& entry : entries) {
    if (shapes_pixels(entry.key) && find_entry(entries, entry.key) == &entry) {
      require_as_baked(entry, baked);
    }
  }
  if (baked.baked.frame) {
    std::erase_if(entries, [](const Entry& entry) { return shapes_pixels(entry.key); });
  }
  entries.insert(entries.end(), noted.begin(), noted.end());
  return entries;
}

BakedOptions resolve_baked(const Entries& entries, const ModelInfo& model) {
  const Settings settings = read_settings(with_baked_keys(entries, model));
  if (!settings.baked.frame) {
    return {};
  }
  const Entry& stated = *settings.baked.entry_of(settings.baked.frame);
  const TensorInfo& input = image_input(model);
  const std::array axes = baked_shape(*settings.baked.frame);
  if (input.dtype != DType::u8 ||
      !std::ranges::equal(std::span(input.shape).subspan(1), std::span(axes).subspan(1))) {
    stated.reject(fmt::format("= {} gives u8 {}, but the model's input '{}' is {} {}", stated.text,
                              describe(Shape(axes.begin(), axes.end())), input.name,
                              name(input.dtype), describe(input.shape)));
  }
  if (settings.baked.tensor_shape.empty()) {
    stated.reject("needs baked.tensor_shape, the input that the model had before it was baked");
  }
  if (const std::string_view obstacle = obstacle_to_whole_frames(settings); !obstacle.empty()) {
    fail(ErrorCode::bad_recipe,
         "the model was baked to take whole {} frames, which cannot go with {}; bake the original "
         "with --normalize-only",
         describe(*settings.baked.frame), obstacle);
  }
  return settings.baked;
}

ModelInfo before_baking(ModelInfo model, const BakedOptions& baked) {
  if (baked.frame) {
    model.inputs = {{"baked.tensor_shape", baked.tensor_dtype, baked.tensor_shape}};
  }
  return model;
}

}  // namespace foveal
