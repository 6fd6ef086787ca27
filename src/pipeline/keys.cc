#include "pipeline/keys.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "core/fail.h"
#include "core/formats.h"
#include "pipeline/cpu_keys.h"
#include "pipeline/cuda_keys.h"
#include "pipeline/key_makers.h"
#include "pipeline/presets.h"

namespace foveal {
namespace {

using namespace values;

constexpr Number kAny{-INFINITY, INFINITY};
constexpr std::string_view kOptionPrefix = "run.options.";

template <auto... kPath, class Kind>
Key preprocess(std::string_view name, const Kind& kind, std::string_view help) {
  return key<&Settings::preprocess, kPath...>(name, kind, help);
}

template <auto kMember, class Kind>
Key decode(std::string_view name, const Kind& kind, std::string_view help) {
  return key<&Settings::decode, kMember>(name, kind, help);
}

template <auto kMember, class Kind>
Key run(std::string_view name, const Kind& kind, std::string_view help) {
  return key<&Settings::run, kMember>(name, kind, help);
}

bool assign_labels(const Entry& entry, Settings& settings) {
  settings.labels_file = Path::read(entry).value_or("");
  settings.labels = entry.is_list ? Texts::read(entry).value_or(std::vector<std::string>())
                                  : std::vector<std::string>();
  return !settings.labels_file.empty() || !settings.labels.empty();
}

bool assign_background(const Entry& entry, Settings& settings) {
  std::optional<int>& background = settings.decode.background;
  background = whole(0, kMaxSide).read(entry);
  if (read_word(entry) == "none") {
    background = DecodeOptions::kNoBackground;
  }
  return background || read_word(entry) == "auto";
}

bool assign_rotation(const Entry& entry, Settings& settings) {
  settings.preprocess.rotate = static_cast<int>(whole(-360, 360).read(entry).value_or(1));
  return settings.preprocess.rotate % 90 == 0;
}

bool assign_reduction(const Entry& entry, Settings& settings) {
  settings.reduce = static_cast<int>(whole(1, 8).read(entry).value_or(0));
  return std::has_single_bit(static_cast<unsigned>(settings.reduce));
}

bool assign_device(const Entry& entry, Settings& settings) {
  const std::string device = read_word(entry);
  const std::string kind = settings.run.device = device.substr(0, device.find(':'));
  const std::string index = kind == device ? "0" : device.substr(kind.size() + 1);
  const auto [end, error] =
      std::from_chars(index.data(), index.data() + index.size(), settings.run.device_index);
  return (kind == "cpu" || kind == "cuda" || kind == "gpu" || kind == "npu") &&
         error == std::errc() && *end == '\0' && settings.run.device_index >= 0 &&
         (kind != "cpu" || settings.run.device_index == 0);
}

bool assign_preprocess_device(const Entry& entry, Settings& settings) {
  try {
    const std::string word = read_word(entry);
    settings.preprocess.device = word == "auto" ? Device() : Device::parse(word);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool assign_providers(const Entry& entry, Settings& settings) {
  const std::optional names = Texts::read(entry);
  std::vector<std::string>& providers = settings.run.providers;
  providers = names.value_or(std::vector<std::string>());
  std::erase(providers, "");
  for (std::string& provider : providers) {
    provider = is_library_path(provider) ? (entry.folder / provider).string() : provider;
  }
  return names.has_value();
}

bool assign_custom_ops(const Entry& entry, Settings& settings) {
  const std::optional files = Texts::read(entry);
  settings.run.custom_ops.clear();
  for (const std::string& file : files.value_or(std::vector<std::string>())) {
    settings.run.custom_ops.push_back(entry.folder / file);
  }
  return files.has_value();
}

bool assign_option(const Entry& entry, Settings& settings) {
  const std::optional text = Text::read(entry);
  if (!text || !entry.key.starts_with(kOptionPrefix)) {
    return false;
  }
  settings.run.options[entry.key.substr(kOptionPrefix.size())] = *text;
  return true;
}

std::vector<Key> general_keys() {
  return {
      {"version", "1", "The recipe's format.",
       [](const Entry& entry, Settings&) { return whole(1, 1).read(entry).has_value(); }},
      {"preset", alternatives(preset_names()), "A frozen set of keys to start from.",
       [](const Entry& entry, Settings&) { return find_preset(read_word(entry)) != nullptr; }},
      key<&Settings::model>("model.path", Path(), "The model file."),
      {"model.labels", "a path, or a list of names",
       "Class names. Default: those in the model's metadata.", assign_labels},
      key<&Settings::input, &ReadOptions::exif>("input.exif", Flag(),
                                                "Turn images upright by their EXIF orientation."),
      key<&Settings::input, &ReadOptions::bits>("input.bits", whole(9, 16),
                                                "How many low bits of a 16-bit file are in use."),
      key<&Settings::input, &ReadOptions::max_megapixels>("input.max_megapixels", kPositive,
                                                          "Larger images are refused."),
      {"input.reduce", "1, 2, 4 or 8",
       "Decode a JPEG up to this many times smaller, which is faster and changes pixels.",
       assign_reduction},
  };
}

std::vector<Key> geometry_keys() {
  using P = PreprocessOptions;
  const Choice<Rounding> roundings{{"down", Rounding::down}, {"even", Rounding::even}};
  return {
      preprocess<&P::region>("preprocess.region", Region(), "Use only this part of the frame."),
      {"preprocess.rotate", "a multiple of 90", "Then turn it clockwise by these degrees.",
       assign_rotation},
      preprocess<&P::flip>("preprocess.flip", flips(), "Then mirror it."),
      preprocess<&P::steps>("preprocess.steps", Steps(), "Then run these operators on it."),
      preprocess<&P::size>("preprocess.size", Dimensions(),
                           "The tensor's size. Default: the model's."),
      preprocess<&P::fit>("preprocess.fit",
                          Choice<Fit>{{"stretch", Fit::stretch},
                                      {"crop", Fit::crop},
                                      {"letterbox", Fit::letterbox},
                                      {"short-side", Fit::short_side},
                                      {"none", Fit::none}},
                          "How a frame comes to that size."),
      preprocess<&P::short_side>(
          "preprocess.short_side", whole(0, kMaxSide),
          "Resize the short side to this. In a crop, 0 leaves it to crop_pct."),
      preprocess<&P::max_side>("preprocess.max_side", whole(0, kMaxSide),
                               "Short-side: keep the long side within this; 0 is no limit."),
      preprocess<&P::crop_pct>("preprocess.crop_pct", kPositive,
                               "Crop: resize to size / crop_pct first."),
      preprocess<&P::crop_mode>("preprocess.crop_mode",
                                Choice<CropMode>{{"center", CropMode::center},
                                                 {"squash", CropMode::squash},
                                                 {"border", CropMode::border}},
                                "Crop: resize the short side, both sides or the long side."),
      preprocess<&P::crop_rounding>("preprocess.crop_rounding", roundings,
                                    "Crop: how half of the margin is rounded."),
      preprocess<&P::anchor>(
          "preprocess.anchor",
          Choice<Anchor>{{"center", Anchor::center}, {"top-left", Anchor::top_left}},
          "Where the picture lies within padding."),
      preprocess<&P::rounding>("preprocess.rounding", roundings,
                               "How the resized size is rounded."),
      preprocess<&P::upscale>("preprocess.upscale", Flag(), "Letterbox: enlarge a small frame."),
      preprocess<&P::stride>("preprocess.stride", whole(0, kMaxSide),
                             "On a dynamic model, pad only to a multiple of this."),
      preprocess<&P::pad>("preprocess.pad", PerChannel{whole(0, 65535)},
                          "The padding's pixel value, normalised like the others."),
      preprocess<&P::resize>("preprocess.resize", resize_modes(), "Whose resize to reproduce."),
      preprocess<&P::tile_rows>("preprocess.tile_rows", whole(0, kMaxSide),
                                "The fewest rows for each thread; 0 leaves it to Foveal."),
  };
}

std::vector<Key> value_keys() {
  using P = PreprocessOptions;
  return {
      preprocess<&P::channels>(
          "preprocess.channels",
          Choice<Channels>{
              {"rgb", Channels::rgb}, {"bgr", Channels::bgr}, {"gray", Channels::gray}},
          "The channels that the model takes."),
      custom("preprocess.keep_depth", Flag(), "Give a float model all the bits of a 16-bit image.",
             [](Settings& settings, bool keep) {
               settings.preprocess.keep_depth = settings.input.keep_depth = keep;
             }),
      preprocess<&P::divisor>("preprocess.divisor", kPositive,
                              "value = (pixel / divisor - mean) / std."),
      preprocess<&P::mean>("preprocess.mean", PerChannel{kAny}, "In the order of channels."),
      preprocess<&P::std>("preprocess.std", PerChannel{kPositive}, "In the order of channels."),
      preprocess<&P::layout>("preprocess.layout",
                             Choice<Layout>{{"nchw", Layout::nchw}, {"nhwc", Layout::nhwc}},
                             "Default: the model's, else nchw."),
      preprocess<&P::dtype>("preprocess.dtype", tensor_types(), "Default: the model's, else f32."),
      preprocess<&P::quantization, &Quantization::scale>(
          "preprocess.scale", kPositive, "u8 and i8: element = value / scale + zero_point."),
      preprocess<&P::quantization, &Quantization::zero_point>(
          "preprocess.zero_point", whole(-128, 255), "u8 and i8: the element that stands for 0."),
      key<&Settings::quantize_pixels>("preprocess.quantize",
                                      Choice<bool>{{"values", false}, {"pixels", true}},
                                      "u8 and i8: store normalised values, or the pixel bytes."),
      {"preprocess.device", "auto or cpu, or cuda or opencl with an optional :N",
       "Where preprocessing runs. With auto, it follows a model to CUDA.",
       assign_preprocess_device},
  };
}

std::vector<Key> decode_keys() {
  using D = DecodeOptions;
  return {
      decode<&D::type>("decode.type",
                       Choice<DecodeType>{{"classify", DecodeType::classify},
                                          {"yolo", DecodeType::yolo},
                                          {"yolox", DecodeType::yolox},
                                          {"ssd", DecodeType::ssd},
                                          {"boxes-scores", DecodeType::boxes_scores},
                                          {"detr", DecodeType::detr},
                                          {"segment", DecodeType::segment},
                                          {"raw", DecodeType::raw}},
                       "What the model's outputs mean."),
      decode<&D::outputs>("decode.outputs", Texts(), "The outputs to decode. Default: all."),
      decode<&D::score>("decode.score", kFraction, "Report only scores above this."),
      decode<&D::activation>("decode.activation",
                             Choice<Activation>{{"auto", Activation::automatic},
                                                {"softmax", Activation::softmax},
                                                {"sigmoid", Activation::sigmoid},
                                                {"none", Activation::none}},
                             "What turns the model's values into scores."),
      decode<&D::top_k>("decode.top_k", whole(1, kMaxSide),
                        "Classify: how many classes to report."),
      decode<&D::layout>("decode.layout",
                         Choice<YoloLayout>{{"auto", YoloLayout::automatic},
                                            {"v5", YoloLayout::v5},
                                            {"v8", YoloLayout::v8},
                                            {"end-to-end", YoloLayout::end_to_end},
                                            {"split", YoloLayout::split}},
                         "YOLO: the output's layout; v8 also serves YOLO11."),
      decode<&D::iou>("decode.iou", kFraction, "Drop a box that overlaps a better one by more."),
      decode<&D::agnostic>("decode.agnostic", Flag(),
                           "Let boxes of any class suppress each other."),
      decode<&D::max_detections>("decode.max_detections", whole(1, kMaxSide),
                                 "The most boxes to report."),
      decode<&D::coordinates>("decode.coordinates",
                              Choice<Coordinates>{{"auto", Coordinates::automatic},
                                                  {"pixels", Coordinates::pixels},
                                                  {"fractions", Coordinates::fractions}},
                              "The unit of the model's boxes."),
      decode<&D::boxes>(
          "decode.boxes",
          Choice<BoxOrder>{
              {"xyxy", BoxOrder::xyxy}, {"yxyx", BoxOrder::yxyx}, {"cxcywh", BoxOrder::cxcywh}},
          "Boxes-scores: the order of a box's four values."),
      {"decode.background", "auto, none or a class number",
       "Boxes-scores, and a segmenter's verdict: the class that stands for nothing.",
       assign_background},
      decode<&D::strides>("decode.strides", Numbers{whole(1, 1024)}, "YOLOX: its grids' strides."),
  };
}

std::vector<Key> run_keys() {
  using R = RunOptions;
  return {
      run<&R::backend>("run.backend", Text(), "The runtime. Default: by the model's format."),
      {"run.device", "cpu, or cuda, gpu or npu with an optional :N",
       "The hardware. Default: what the model or the provider runs on.", assign_device},
      {"run.provider", "a name or a path, or a list of them",
       "Execution providers or delegates, best first. Default: by the device.", assign_providers,
       true},
      {"run.custom_ops", "a path, or a list of them", "Libraries of custom operators.",
       assign_custom_ops, true},
      {.name = "run.options",
       .expects = "a table of single values",
       .help = "Passed on to the provider.",
       .assign = assign_option,
       .is_table = true},
      run<&R::threads>(
          "run.threads", whole(0, 1024),
          "Threads for Foveal and the runtime together; 0 is one for each of run.cpus."),
      run<&R::streams>("run.streams", whole(0, 1024),
                       "Frames in flight at once; 0 is one for each thread."),
      run<&R::batch>("run.batch", whole(1, 1024),
                     "The most waiting frames that a stream runs as one batch."),
      key<&Settings::batch_delay_ms>("run.batch_delay_ms", kMilliseconds,
                                     "How long a frame may wait for others to fill its batch."),
      key<&Settings::timeout_ms>("run.timeout_ms", kMilliseconds,
                                 "A device has hung if one call takes longer; 0 is never."),
      key<&Settings::share>("run.share", Flag(),
                            "In a fallback: take work also while the first choice is well."),
      run<&R::spinning>("run.spinning",
                        Choice<Spinning>{{"never", Spinning::never},
                                         {"during-run", Spinning::during_run},
                                         {"always", Spinning::always}},
                        "When the runtime's idle threads spin."),
      run<&R::optimization>("run.optimization",
                            Choice<Optimization>{{"none", Optimization::none},
                                                 {"basic", Optimization::basic},
                                                 {"extended", Optimization::extended},
                                                 {"all", Optimization::all}},
                            "How far the runtime rewrites the graph."),
      run<&R::warmup>("run.warmup", whole(0, 1000), "Runs on a blank frame before the first."),
  };
}

/// Also finds a key that stands in the wrong table.
std::string_view suggest(std::string_view unknown) {
  std::vector<std::string_view> names;
  std::vector<std::string_view> leaves;
  for (const Key& known : all_keys()) {
    names.push_back(known.name);
    leaves.push_back(last_word(known.name));
  }
  const std::string_view mistyped = nearest(unknown, names);
  const std::string_view meant =
      mistyped.empty() ? nearest(last_word(unknown), leaves) : last_word(unknown);
  const auto misplaced = std::ranges::find(names, meant, last_word);
  return misplaced == names.end() || last_word(mistyped) == last_word(unknown) ? mistyped
                                                                               : *misplaced;
}

/// In these tables, words such as size and score are not meant for [preprocess] or [decode].
std::string hint_for(std::string_view unknown) {
  const std::string_view table = unknown.substr(0, unknown.find('.') + 1);
  if (table != "tile." && table != "verdict." && table != "rejects.") {
    const std::string_view near = suggest(unknown);
    return near.empty() ? "`foveal keys` lists them" : fmt::format("did you mean {}?", near);
  }
  const std::string_view rest = unknown.substr(table.size());
  if (table == "verdict." && rest.find('.') != std::string_view::npos) {
    return fmt::format("the rules of a class go in [{}.LABEL]", kClassRules);
  }
  std::vector<std::string_view> members;
  for (const Key& known : all_keys()) {
    if (known.name.starts_with(table)) {
      members.push_back(known.name.substr(table.size()));
    }
  }
  return "its table takes " + alternatives(members);
}

}  // namespace

std::span<const Key> all_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all;
    for (const auto group :
         {general_keys, geometry_keys, value_keys, baked_keys, tile_keys, decode_keys, verdict_keys,
          reject_keys, run_keys, cpu_keys, cuda_keys, engine_keys, stage_keys}) {
      std::ranges::move(group(), std::back_inserter(all));
    }
    return all;
  }();
  return keys;
}

const Key* find_key(std::string_view name) {
  const auto found = std::ranges::find_if(all_keys(), [&](const Key& key) {
    return name.starts_with(key.name) &&
           (name == key.name || (key.is_table && name[key.name.size()] == '.'));
  });
  return found == all_keys().end() ? nullptr : &*found;
}

void assign(const Entry& entry, Settings& settings) {
  const Key* found = find_key(entry.key);
  if (found == nullptr) {
    entry.reject("is not a key; " + hint_for(entry.key));
  }
  if (!found->assign(entry, settings)) {
    entry.reject(fmt::format("must be {}, not {}", found->expects, entry.text));
  }
}

}  // namespace foveal
