#include "pipeline/preprocessing/keys.h"

#include <bit>

#include "core/errors.h"
#include "core/formats.h"

namespace foveal {
namespace {

bool assign_reduction(const Entry& entry, InputSettings& input) {
  input.reduce = static_cast<int>(values::whole(1, 8).read(entry).value_or(0));
  return std::has_single_bit(static_cast<unsigned>(input.reduce));
}

bool assign_rotation(const Entry& entry, PreprocessSettings& preprocess) {
  preprocess.rotate = static_cast<int>(values::whole(-360, 360).read(entry).value_or(1));
  return preprocess.rotate % 90 == 0;
}

bool assign_preprocess_device(const Entry& entry, PreprocessSettings& preprocess) {
  const std::string word = values::read_word(entry);
  preprocess.has_auto_device = word == "auto";
  return !error_of([&] { preprocess.device = word == "auto" ? Device() : Device::parse(word); });
}

}  // namespace

const Table<InputSettings>& input_table() {
  using namespace values;
  using I = InputSettings;
  using T = Table<I>;
  static const T table({
      T::key<&I::exif>("input.exif", Flag(), "Turn images upright by their EXIF orientation."),
      T::key<&I::bits>("input.bits", whole(9, 16),
                       "How many low bits of a 16-bit sample are in use."),
      T::key<&I::max_megapixels>("input.max_megapixels", kPositive, "Larger images are refused."),
      T::custom<&I::reduce>(
          "input.reduce", "1, 2, 4 or 8",
          "Decode a JPEG up to this many times smaller, which is faster and changes pixels.",
          assign_reduction),
  });
  return table;
}

const Table<PreprocessSettings>& preprocess_table() {
  using namespace values;
  using P = PreprocessSettings;
  using T = Table<P>;
  static const Choice<Rounding> roundings{{"down", Rounding::down}, {"even", Rounding::even}};
  static const T table({
      T::key<&P::region>("preprocess.region", Region(), "Use only this part of the frame."),
      T::custom<&P::rotate>("preprocess.rotate", "a multiple of 90",
                            "Then turn it clockwise by these degrees.", assign_rotation),
      T::key<&P::flip>("preprocess.flip", flips(), "Then mirror it."),
      T::key<&P::steps>("preprocess.steps", Steps(), "Then run these operators on it."),
      T::key<&P::size>("preprocess.size", Dimensions(), "The tensor's size. Default: the model's."),
      T::key<&P::fit>("preprocess.fit",
                      Choice<Fit>{{"stretch", Fit::stretch},
                                  {"crop", Fit::crop},
                                  {"cover", Fit::cover},
                                  {"letterbox", Fit::letterbox},
                                  {"short-side", Fit::short_side},
                                  {"line", Fit::line},
                                  {"none", Fit::none}},
                      "How a frame comes to that size."),
      T::key<&P::short_side>("preprocess.short_side", whole(0, kMaxSide),
                             "Resize the short side to this. In a crop, 0 leaves it to crop_pct."),
      T::key<&P::max_side>("preprocess.max_side", whole(0, kMaxSide),
                           "Short-side: keep the long side within this; 0 is no limit."),
      T::key<&P::crop_pct>("preprocess.crop_pct", kPositive,
                           "Crop: resize to size / crop_pct first."),
      T::key<&P::crop_mode>("preprocess.crop_mode",
                            Choice<CropMode>{{"center", CropMode::center},
                                             {"squash", CropMode::squash},
                                             {"border", CropMode::border}},
                            "Crop: resize the short side, both sides or the long side."),
      T::key<&P::crop_rounding>("preprocess.crop_rounding", roundings,
                                "Crop: how half of the margin is rounded."),
      T::key<&P::anchor>("preprocess.anchor",
                         Choice<Anchor>{{"center", Anchor::center}, {"top-left", Anchor::top_left}},
                         "Where the picture lies within padding."),
      T::key<&P::rounding>("preprocess.rounding", roundings, "How the resized size is rounded."),
      T::key<&P::upscale>("preprocess.upscale", Flag(), "Letterbox: enlarge a small frame."),
      T::key<&P::gain>("preprocess.gain",
                       Choice<Gain>{{"nominal", Gain::nominal}, {"each-axis", Gain::each_axis}},
                       "Letterbox: map boxes back by its one ratio, or by each axis's own."),
      T::key<&P::stride>("preprocess.stride", whole(0, kMaxSide),
                         "On a dynamic model, pad only to a multiple of this."),
      T::key<&P::pad>("preprocess.pad", PerChannel{whole(0, 65535)},
                      "The padding's pixel value, normalised like the others."),
      T::key<&P::resize>("preprocess.resize", resize_modes(), "Whose resize to reproduce."),
      T::key<&P::pillow>("preprocess.pillow", whole(kOldestPillow, kNewestPillow),
                         "The release that the pillow modes follow; 12 is also the earlier."),
      T::key<&P::tile_rows>("preprocess.tile_rows", whole(0, kMaxSide),
                            "The fewest rows for each thread; 0 leaves it to Foveal."),
      T::key<&P::channels>(
          "preprocess.channels",
          Choice<Channels>{
              {"rgb", Channels::rgb}, {"bgr", Channels::bgr}, {"gray", Channels::gray}},
          "The channels that the model takes."),
      T::key<&P::keep_depth>("preprocess.keep_depth", Flag(),
                             "Give a float model all the bits of a 16-bit image."),
      T::key<&P::divisor>("preprocess.divisor", kPositive,
                          "value = (pixel / divisor - mean) / std."),
      T::key<&P::mean>("preprocess.mean", PerChannel{kAny}, "In the order of channels."),
      T::key<&P::std>("preprocess.std", PerChannel{kPositive}, "In the order of channels."),
      T::key<&P::layout>("preprocess.layout",
                         Choice<Layout>{{"nchw", Layout::nchw}, {"nhwc", Layout::nhwc}},
                         "Default: the model's, else nchw."),
      T::key<&P::dtype>("preprocess.dtype", tensor_types(), "Default: the model's, else f32."),
      T::key<&P::quantization, &Quantization::scale>(
          "preprocess.scale", kPositive, "u8 and i8: element = value / scale + zero_point."),
      T::key<&P::quantization, &Quantization::zero_point>(
          "preprocess.zero_point", whole(-128, 255), "u8 and i8: the element that stands for 0."),
      T::key<&P::quantize_pixels>("preprocess.quantize",
                                  Choice<bool>{{"values", false}, {"pixels", true}},
                                  "u8 and i8: store normalised values, or the pixel bytes."),
      T::custom<&P::device>("preprocess.device",
                            "auto or cpu, or cuda or opencl with an optional :N",
                            "Where preprocessing runs. With auto, it follows a model to CUDA.",
                            assign_preprocess_device),
  });
  return table;
}

namespace values {

const Choice<Resize>& resize_modes() {
  static const Choice<Resize> modes{
      {"opencv-nearest", Resize::opencv_nearest}, {"opencv-linear", Resize::opencv_linear},
      {"opencv-area", Resize::opencv_area},       {"pillow-nearest", Resize::pillow_nearest},
      {"pillow-box", Resize::pillow_box},         {"pillow-bilinear", Resize::pillow_bilinear},
      {"pillow-bicubic", Resize::pillow_bicubic}, {"pillow-lanczos", Resize::pillow_lanczos},
      {"torch-bilinear", Resize::torch_bilinear}};
  return modes;
}

const Choice<DType>& tensor_types() {
  static const Choice<DType> choice{
      {"f32", DType::f32}, {"f16", DType::f16}, {"u8", DType::u8}, {"i8", DType::i8}};
  return choice;
}

const Choice<Flip>& flips() {
  static const Choice<Flip> axes{{"none", Flip::none},
                                 {"horizontal", Flip::horizontal},
                                 {"vertical", Flip::vertical},
                                 {"both", Flip::both}};
  return axes;
}

}  // namespace values

}  // namespace foveal
