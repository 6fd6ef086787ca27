#pragma once

// How a segmenter's output lies over its input, and its decoder.

#include <optional>
#include <string_view>

#include "foveal/image.h"
#include "tasks/options.h"
#include "tasks/task.h"

namespace foveal::tasks::segment {

inline constexpr std::string_view kMaskOutputs =
    "decode.type segment needs scores [1,classes,H,W] or [1,H,W,classes], or classes [1,H,W]";
inline constexpr int kMostMaskClasses = 65534;

struct MapShape {
  /// Nothing unless the shape suits the layout. With fewer than four axes it has one channel.
  static std::optional<MapShape> over(const Shape& shape, OutputLayout layout);

  Size size;
  int channels;
};

enum class Upsample { bilinear, nearest };

MakeDecoder mask_decoder(Upsample upsample);

}  // namespace foveal::tasks::segment
