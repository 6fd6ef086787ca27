#include "pipeline/presets.h"

#include <algorithm>
#include <array>

namespace foveal {
namespace {

constexpr std::array kPresets = std::to_array<Preset>({
    {"torchvision", "Resize(256), CenterCrop(224) and ImageNet's Normalize on a Pillow image", R"(
[preprocess]
size = [224, 224]
fit = "crop"
crop_pct = 0.875
resize = "pillow-bilinear"
channels = "rgb"
divisor = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
[decode]
type = "classify"
)"},
    {"timm", "timm's evaluation transform", R"(
[preprocess]
size = [224, 224]
fit = "crop"
crop_pct = 0.875
resize = "pillow-bicubic"
channels = "rgb"
divisor = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
[decode]
type = "classify"
)"},
    {"ultralytics", "Ultralytics' LetterBox, for YOLOv5, v8, 11 and end-to-end detectors", R"(
[preprocess]
size = [640, 640]
fit = "letterbox"
anchor = "center"
rounding = "even"
gain = "each-axis"
pad = 114
resize = "opencv-linear"
channels = "rgb"
divisor = 255
[decode]
type = "yolo"
score = 0.25
iou = 0.7
)"},
    {"ultralytics-classify", "Ultralytics' transform for its classifiers", R"(
[preprocess]
size = [224, 224]
fit = "crop"
crop_pct = 1
resize = "pillow-bilinear"
channels = "rgb"
divisor = 255
[decode]
type = "classify"
)"},
    {"yolox", "YOLOX's own: BGR from 0 to 255, padded at the right and the bottom", R"(
[preprocess]
size = [416, 416]
fit = "letterbox"
anchor = "top-left"
rounding = "down"
pad = 114
resize = "opencv-linear"
channels = "bgr"
[decode]
type = "yolox"
score = 0.3
iou = 0.45
)"},
    {"tflite", "Stretched RGB from -1 to 1; a quantised input gets the pixel bytes", R"(
[preprocess]
size = [224, 224]
fit = "stretch"
resize = "opencv-linear"
channels = "rgb"
divisor = 127.5
mean = 1
quantize = "pixels"
[decode]
type = "classify"
)"},
    {"raw", "The frame as it is, and the model's outputs as they are", R"(
[preprocess]
fit = "none"
channels = "rgb"
layout = "nhwc"
dtype = "u8"
[decode]
type = "raw"
)"},
});

}  // namespace

Entries Preset::entries() const {
  return parse_recipe(toml, "preset " + std::string(name), {}).main;
}

std::span<const Preset> all_presets() { return kPresets; }

std::vector<std::string_view> preset_names() {
  std::vector<std::string_view> names(kPresets.size());
  std::ranges::transform(kPresets, names.begin(), &Preset::name);
  return names;
}

const Preset* find_preset(std::string_view name) {
  const auto* found = std::ranges::find(kPresets, name, &Preset::name);
  return found == kPresets.end() ? nullptr : found;
}

}  // namespace foveal
