#pragma once

// A pixel of the upright picture, from a frame of any format.

#include "ops/device/kernels/samples.h"

// NOLINTBEGIN(modernize-*)
BEGIN_KERNELS

FUNCTION Levels read_yuv(GLOBAL const Byte* in, GLOBAL const Frame* frame, int x, int y) {
  const int sample = in[offset_of(&frame->pixels, x, y)];
  const int u = in[site_offset(&frame->u, x, y)] - 128;
  const int v = in[site_offset(&frame->v, x, y)] - 128;
  const int luma = frame->luma * greatest(sample - frame->black, 0) + (1 << 19);
  return levels(within((luma + frame->red_v * v) >> 20, 0, 255),
                within((luma + frame->green_u * u + frame->green_v * v) >> 20, 0, 255),
                within((luma + frame->blue_u * u) >> 20, 0, 255), 0);
}

FUNCTION int sensor_sample(GLOBAL const Byte* at, int type) {
  return type == kU16 ? *(GLOBAL const unsigned short*)at : *at;
}

/// The sum of the two samples that lie `apart` bytes to either side.
FUNCTION int sensor_pair(GLOBAL const Byte* at, i64 apart, int type) {
  return sensor_sample(at - apart, type) + sensor_sample(at + apart, type);
}

/// A missing colour is the mean of its samples among the eight neighbours. The outermost pixels
/// repeat the ones beside them.
FUNCTION Levels demosaic(GLOBAL const Byte* in, GLOBAL const Frame* frame, int x, int y) {
  GLOBAL const Raster* mosaic = &frame->pixels;
  const int column = within(x, frame->mosaic_x.first, frame->mosaic_x.last);
  const int row = within(y, frame->mosaic_y.first, frame->mosaic_y.last);
  GLOBAL const Byte* at = in + offset_of(mosaic, column, row);
  const int own = sensor_sample(at, mosaic->type);
  const int across = sensor_pair(at, mosaic->pixel, mosaic->type);
  const int down = sensor_pair(at, mosaic->row, mosaic->type);
  const bool in_red_row = (row & 1) == frame->mosaic_y.red;
  // The colour that this row has besides green, and the one that it lacks.
  int present = (across + 1) >> 1;
  int green = own;
  int absent = (down + 1) >> 1;
  if (in_red_row == ((column & 1) == frame->mosaic_x.red)) {
    present = own;
    green = (across + down + 2) >> 2;
    absent = (sensor_pair(at, (i64)mosaic->row + mosaic->pixel, mosaic->type) +
              sensor_pair(at, (i64)mosaic->row - mosaic->pixel, mosaic->type) + 2) >>
             2;
  }
  return levels(in_red_row ? present : absent, green, in_red_row ? absent : present, 0);
}

FUNCTION int cut_depth(GLOBAL const Frame* frame, int sample) {
  return least(sample >> frame->shift, frame->most);
}

/// `reader` is the frame's. Where the caller has it as a constant, the others' code falls away.
FUNCTION Levels read_colours(int reader, GLOBAL const Byte* in, GLOBAL const Frame* frame, int x,
                             int y) {
  if (reader == kReadYuv) {
    return read_yuv(in, frame, x, y);
  }
  if (reader == kReadBayer) {
    const Levels deep = demosaic(in, frame, x, y);
    return levels(cut_depth(frame, deep.r), cut_depth(frame, deep.g), cut_depth(frame, deep.b), 0);
  }
  GLOBAL const Byte* at = in + offset_of(&frame->pixels, x, y);
  if (reader == kReadGray) {
    const int gray = cut_depth(frame, sensor_sample(at, frame->pixels.type));
    return levels(gray, gray, gray, 0);
  }
  return levels(at[0], at[frame->pixels.channel], at[2 * frame->pixels.channel],
                reader == kReadRgba ? at[frame->pixels.alpha] : 0);
}

/// Grey, if it is wanted, takes the place of red. A branch here would keep the next pixel's loads
/// from starting.
FUNCTION Levels read_bytes(int reader, GLOBAL const Byte* in, GLOBAL const Frame* frame, int x,
                           int y) {
  Levels p = read_colours(reader, in, frame, x, y);
  const int gray =
      (frame->gray_red * p.r + frame->gray_green * p.g + frame->gray_blue * p.b + 32768) >> 16;
  p.r = frame->gray_red != 0 ? gray : p.r;
  return p;
}

FUNCTION Floats as_floats(Levels p) {
  return floats((float)p.r, (float)p.g, (float)p.b, (float)p.a);
}

/// A float image's pixel, a sensor's with all its bits, or else one of 8 bits.
FUNCTION Floats read_unrounded(GLOBAL const Byte* in, GLOBAL const Frame* frame, int x, int y) {
  if (frame->pixels.type == kF32 || frame->pixels.type == kF16) {
    return load_pixel(in, &frame->pixels, x, y, 0);
  }
  if (frame->most == 255) {
    return as_floats(read_bytes(frame->reader, in, frame, x, y));
  }
  const Levels deep =
      read_colours(frame->reader == kReadBayer ? kReadBayer : kReadGray, in, frame, x, y);
  Floats p = floats((float)deep.r, (float)deep.g, (float)deep.b, 0);
  if (frame->gray_red != 0) {
    p.r = (p.r * (float)frame->gray_red + p.g * (float)frame->gray_green +
           p.b * (float)frame->gray_blue) *
          (1.F / 65536);
  }
  return p;
}

END_KERNELS
// NOLINTEND(modernize-*)
