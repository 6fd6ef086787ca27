// The keys of [preprocess].

#include "core/formats.h"
#include "pipeline/key_makers.h"

namespace foveal::values {
namespace {

template <auto... kPath, class Kind>
Key preprocess(std::string_view name, const Kind& kind, std::string_view help) {
  return key<&Settings::preprocess, kPath...>(name, kind, help);
}

bool assign_rotation(const Entry& entry, Settings& settings) {
  settings.preprocess.rotate = static_cast<int>(whole(-360, 360).read(entry).value_or(1));
  return settings.preprocess.rotate % 90 == 0;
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

}  // namespace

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
                                      {"cover", Fit::cover},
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
      preprocess<&P::gain>("preprocess.gain",
                           Choice<Gain>{{"nominal", Gain::nominal}, {"each-axis", Gain::each_axis}},
                           "Letterbox: map boxes back by its one ratio, or by each axis's own."),
      preprocess<&P::stride>("preprocess.stride", whole(0, kMaxSide),
                             "On a dynamic model, pad only to a multiple of this."),
      preprocess<&P::pad>("preprocess.pad", PerChannel{whole(0, 65535)},
                          "The padding's pixel value, normalised like the others."),
      preprocess<&P::resize>("preprocess.resize", resize_modes(), "Whose resize to reproduce."),
      preprocess<&P::pillow>("preprocess.pillow", whole(kOldestPillow, kNewestPillow),
                             "The release that the pillow modes follow; 12 is also the earlier."),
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

}  // namespace foveal::values
