#include "bringup/match/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <unordered_set>

#include "ops/fit.h"

namespace foveal::match {
namespace {

/// Rounding to 8 bits twice, as Pillow does, leaves 0.4 of a level.
constexpr double kRoundingLevels = 0.7;

/// Returns whether all that differs is within floating-point rounding.
bool measure(const Target& target, const std::vector<float>& made, const Mapping& mapping,
             Residual& error) {
  bool is_rounding = true;
  for (int channel = 0; channel < target.channels; ++channel) {
    const ChannelMap& map = mapping.channels[channel];
    double squares = 0;
    for (std::size_t i = target.index(channel, 0); i < target.index(channel + 1, 0); ++i) {
      const double miss = std::abs(static_cast<double>(made[i]) - target.values[i]);
      error.max_abs = std::max(error.max_abs, miss);
      error.mean_abs += miss;
      error.equal += miss == 0 ? 1 : 0;
      squares += miss * miss;
      is_rounding = is_rounding && miss <= 2 * map.tolerance;
    }
    error.rms_levels += squares / (map.line.slope * map.line.slope);
  }
  const auto count = static_cast<double>(made.size());
  error.mean_abs /= count;
  error.equal /= count;
  error.rms_levels = std::sqrt(error.rms_levels / count);
  return is_rounding && mapping.agreement == Agreement::linear;
}

/// Whether a channel has more values than 8-bit pixels and a padding could give.
bool has_fine_values(const Target& target) {
  std::unordered_set<float> values;
  const std::span channel(target.row(0, 0), target.index(1, 0));
  return std::ranges::any_of(channel, [&](float value) {
    values.insert(value);
    return values.size() > 257;
  });
}

bool is_gray_picture(const ImageView& image) {
  constexpr int kSide = 64;
  const Tensor planes = pixels_of(image, {.size = {kSide, kSide}});
  const std::uint8_t* red = first_pixel(planes);
  return std::equal(red, red + 2 * kSide * kSide, red + kSide * kSide);
}

/// Whether the tensor shows a colour picture as the same grey in all three channels.
bool repeats_gray(const Search& search) {
  const Target& target = *search.target;
  if (target.channels == 1 || is_gray_picture(search.view.image)) {
    return false;
  }
  return std::ranges::all_of(std::array{0, 2}, [&](int channel) {
    Moments moments;
    for (std::size_t i = 0; i < target.index(1, 0); ++i) {
      moments.add(target.row(1, 0)[i], target.row(channel, 0)[i]);
    }
    return moments.unexplained() < 1e-6 * moments.scatter();
  });
}

Diagnosis of_same_pixels(const Mapping& mapping, const Geometry& geometry) {
  if (mapping.agreement == Agreement::curved) {
    return {"curve",
            "The pixels are right, but the values are not a straight line of them. Look for gamma, "
            "a contrast change, a clip or a lookup table."};
  }
  if (mapping.agreement == Agreement::padded) {
    return {"padding",
            "The picture is right, but the padding is not of one value. It may be reflected or "
            "repeat the edge, and a recipe pads only with a constant."};
  }
  const auto is_between_pixels = [](const ChannelMap& map) {
    const double pixel = (map.padding.value_or(0) - map.line.intercept) / map.line.slope;
    return std::abs(pixel - std::clamp(std::round(pixel), 0.0, 255.0)) * map.line.slope >
           2 * map.tolerance;
  };
  if (ops::covered(geometry).size() != geometry.tensor &&
      std::ranges::any_of(mapping.channels, is_between_pixels)) {
    return {"padding",
            fmt::format("The picture is right, but the padding is {:.4g}, which no pixel value "
                        "becomes. It was probably added after normalising.",
                        mapping.channels.front().padding.value_or(0))};
  }
  return {"rounding",
          "The pixels are right, but some values round the other way. Look at how the training "
          "code converts to the tensor's type."};
}

Diagnosis of_same_picture(const Target& target, const Mapping& mapping) {
  if (has_fine_values(target)) {
    return {
        "float-resize",
        fmt::format("The tensor has values between the 256 of a pixel, so the picture was "
                    "resized or filtered as floats, as tf.image.resize does. Of such resizes, a "
                    "recipe has only PyTorch's antialiased bilinear one. {}",
                    mapping.rms_levels < kRoundingLevels
                        ? "What remains is only the rounding to 8 bits."
                        : "More remains than the rounding to 8 bits, so the filter differs too.")};
  }
  if (mapping.rms_levels < kRoundingLevels) {
    return {"rounding",
            "Some pixels are a level or so off, all over the picture. That is another "
            "implementation of this resize, such as torchvision's on a uint8 tensor, or another "
            "JPEG decoder; a PNG would tell which."};
  }
  return {"detail",
          "The picture is in the right place, but its detail differs. Look for a JPEG that was "
          "decoded differently or saved again, a filter that Foveal lacks such as OpenCV's cubic, "
          "or a colour augmentation; a PNG would rule out the first."};
}

/// A part of the picture that explains the tensor far better than the placement does.
std::optional<Rect> other_crop(const Search& search, const Geometry& geometry) {
  const Rect placed = geometry.placed;
  const double across = static_cast<double>(geometry.picture.width) / placed.width;
  const double down = static_cast<double>(geometry.picture.height) / placed.height;
  const Rect shown{static_cast<int>(std::lround(-placed.x * across)),
                   static_cast<int>(std::lround(-placed.y * down)),
                   static_cast<int>(std::lround(geometry.tensor.width * across)),
                   static_cast<int>(std::lround(geometry.tensor.height * down))};
  const bool is_padded = ops::covered(geometry).size() != geometry.tensor;
  const double placed_leaves = is_padded ? search.trials.front().mapping.unexplained
                                         : search.probe.compare_blurred(shown).unexplained;
  const auto [region, leaves] = search.probe.locate();
  const bool has_moved =
      std::max(std::abs(region.x - shown.x) / across, std::abs(region.y - shown.y) / down) > 1 ||
      std::max(std::abs(region.width - shown.width) / across,
               std::abs(region.height - shown.height) / down) > 2;
  const bool is_better = leaves < std::min(placed_leaves / 4, kSamePicture / 4);
  return has_moved && is_better ? std::optional(region) : std::nullopt;
}

void diagnose(const Search& search, const Mapping& mapping, Report& report) {
  report.verdict = Verdict::close;
  if (mapping.agreement != Agreement::loose) {
    report.diagnosis = of_same_pixels(mapping, report.geometry);
    return;
  }
  if (repeats_gray(search)) {
    report.verdict = Verdict::far;
    report.diagnosis = {
        "gray",
        "The image is in colour, but the tensor has the same grey in all three "
        "channels, as Grayscale(3) gives. A recipe does that only for a grey image."};
    return;
  }
  const std::optional crop =
      mapping.rms_levels < kRoundingLevels ? std::nullopt : other_crop(search, report.geometry);
  if (!crop && mapping.unexplained < kSamePicture) {
    report.diagnosis = of_same_picture(*search.target, mapping);
    return;
  }
  report.verdict = Verdict::far;
  if (crop) {
    report.diagnosis = {
        "crop", fmt::format("The tensor shows about {}x{} pixels at ({}, {}), which is no centre "
                            "crop. If the crop is random, save the tensor from the evaluation "
                            "transform; if it is fixed, give a recipe with preprocess.region.",
                            crop->width, crop->height, crop->x, crop->y)};
  } else {
    report.diagnosis = {"unrelated",
                        "The tensor does not look like this image or any part of it. Check that "
                        "the loader did not shuffle, that augmentation was off, and that the axes "
                        "were transposed and not reshaped."};
  }
}

}  // namespace

void judge(const Search& search, const Choice& choice, const PreprocessOptions& options,
           Report& report) {
  PreprocessOptions planar = options;
  planar.layout = Layout::nchw;
  Preprocessor preprocessor(planar);
  report.geometry = preprocessor.geometry(search.view.image.size());
  const Mapping& mapping = choice.trial->mapping;
  const bool is_rounding = measure(*search.target, preprocessor.run(search.view.image).to_floats(),
                                   mapping, report.error);
  if (report.error.max_abs == 0) {
    report.verdict = Verdict::exact;
  } else if (is_rounding) {
    report.verdict = Verdict::rounding;
  } else {
    diagnose(search, mapping, report);
  }
}

}  // namespace foveal::match
