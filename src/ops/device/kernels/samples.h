#pragma once

// Single samples and pixels, which all kernels load and store.

#include "ops/device/kernels/dialect.h"
#include "ops/device/kernels/jobs.h"

// NOLINTBEGIN(modernize-*)
BEGIN_KERNELS

typedef unsigned char Byte;

/// A kernel's arguments, and the work item that it is.
FOVEAL_STRUCT(Item) {
  GLOBAL const Byte* in;
  GLOBAL Byte* out;
  GLOBAL Byte* scratch;
  GLOBAL const Byte* tables;
  int jobs;
  int x;
  int y;
  int z;
};

#define TABLE(type, item, at) ((GLOBAL const type*)((item).tables + (at)))
#define JOB(type, item) (TABLE(type, item, (item).jobs) + (item).z)

FOVEAL_STRUCT(Levels) { int r, g, b, a; };
FOVEAL_STRUCT(Floats) { float r, g, b, a; };

FUNCTION Levels levels(int r, int g, int b, int a) {
  const Levels pixel = {r, g, b, a};
  return pixel;
}

FUNCTION Floats floats(float r, float g, float b, float a) {
  const Floats pixel = {r, g, b, a};
  return pixel;
}

FUNCTION int least(int a, int b) { return a < b ? a : b; }
FUNCTION int greatest(int a, int b) { return a > b ? a : b; }
FUNCTION int within(int value, int low, int high) { return least(greatest(value, low), high); }
FUNCTION float lower(float a, float b) { return a < b ? a : b; }
FUNCTION float higher(float a, float b) { return a > b ? a : b; }
/// NaN becomes `low`.
FUNCTION float confine(float value, float low, float high) {
  return value > low ? lower(value, high) : low;
}

FUNCTION i64 offset_of(GLOBAL const Raster* raster, int x, int y) {
  return raster->start + (i64)x * raster->pixel + (i64)y * raster->row;
}

FUNCTION i64 spaced(GLOBAL const Spacing* spacing, int i) {
  return (i64)((i + spacing->phase) >> spacing->shift) * spacing->step;
}

FUNCTION i64 site_offset(GLOBAL const Site* site, int x, int y) {
  return site->start + spaced(&site->x, x) + spaced(&site->y, y);
}

FUNCTION float load(GLOBAL const Byte* at, int type) {
  if (type == kU8) {
    return *at;
  }
  return type == kF16 ? load_half(at) : *(GLOBAL const float*)at;
}

/// An integer is rounded to even, and saturates.
FUNCTION void store(float value, GLOBAL Byte* at, int type) {
  if (type == kU8) {
    *at = (Byte)rint(confine(value, 0, 255));
  } else if (type == kI16) {
    *(GLOBAL short*)at = (short)rint(confine(value, -32768, 32767));
  } else if (type == kF16) {
    store_half(value, at);
  } else {
    *(GLOBAL float*)at = value;
  }
}

/// Grey fills all three colours. With no alpha of its own, the pixel has `opaque`.
FUNCTION Floats load_pixel(GLOBAL const Byte* memory, GLOBAL const Raster* raster, int x, int y,
                           float opaque) {
  GLOBAL const Byte* at = memory + offset_of(raster, x, y);
  const float first = load(at, raster->type);
  if (raster->channels == 1) {
    return floats(first, first, first, opaque);
  }
  return floats(first, load(at + raster->channel, raster->type),
                load(at + 2 * raster->channel, raster->type),
                raster->channels == 4 ? load(at + raster->alpha, raster->type) : opaque);
}

FUNCTION void store_pixel(Floats pixel, GLOBAL Byte* memory, GLOBAL const Raster* raster, int x,
                          int y) {
  GLOBAL Byte* at = memory + offset_of(raster, x, y);
  store(pixel.r, at, raster->type);
  if (raster->channels > 1) {
    store(pixel.g, at + raster->channel, raster->type);
    store(pixel.b, at + 2 * raster->channel, raster->type);
  }
  if (raster->channels > 3) {
    store(pixel.a, at + raster->alpha, raster->type);
  }
}

END_KERNELS
// NOLINTEND(modernize-*)
