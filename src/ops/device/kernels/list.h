#pragma once

#define FOVEAL_FOR_EACH_KERNEL(X) \
  X(blend_bytes)                  \
  X(blend_floats)                 \
  X(place_picked)                 \
  X(place_linear)                 \
  X(place_blended)                \
  X(place_floats)                 \
  X(recolor)                      \
  X(encode_yuv)                   \
  X(warp)                         \
  X(convolve)                     \
  X(box_down)                     \
  X(box_across)                   \
  X(morph)
