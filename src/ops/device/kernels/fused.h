#pragma once

// From a frame to a tensor or an image. A pick and OpenCV's linear take one pass. A wider filter
// first blends along one axis into scratch memory. resize_plan.h has the arithmetic.

#include "ops/device/kernels/frames.h"

// NOLINTBEGIN(modernize-*)
BEGIN_KERNELS

FUNCTION int tap_index(Item item, GLOBAL const Axis* axis, int output, int tap) {
  return within(TABLE(int, item, axis->first)[output] + tap, 0, axis->last_index);
}

FUNCTION int fixed_weight(Item item, GLOBAL const Axis* axis, int output, int tap) {
  return TABLE(int, item, axis->weights)[tap * axis->outputs + output];
}

FUNCTION float real_weight(Item item, GLOBAL const Axis* axis, int output, int tap) {
  return TABLE(float, item, axis->weights)[tap * axis->outputs + output];
}

FUNCTION Levels add_levels(Levels sum, int weight, Levels p) {
  return levels(sum.r + weight * p.r, sum.g + weight * p.g, sum.b + weight * p.b,
                sum.a + weight * p.a);
}

/// An unused tap must not bring in a neighbour's NaN.
FUNCTION Floats add_floats(Floats sum, float weight, Floats p) {
  return weight == 0 ? sum
                     : floats(sum.r + weight * p.r, sum.g + weight * p.g, sum.b + weight * p.b,
                              sum.a + weight * p.a);
}

FUNCTION int pillow_level(int sum) { return within((sum + (1 << 21)) >> 22, 0, 255); }

FUNCTION Levels pillow_levels(Levels sum) {
  return levels(pillow_level(sum.r), pillow_level(sum.g), pillow_level(sum.b), pillow_level(sum.a));
}

FUNCTION Levels rounded(Floats p, float gain) {
  return levels(least((int)rint(p.r * gain), 255), least((int)rint(p.g * gain), 255),
                least((int)rint(p.b * gain), 255), least((int)rint(p.a * gain), 255));
}

/// One pass's view of a work item: which output of which axis, on which line of the other.
FOVEAL_STRUCT(Pass) {
  GLOBAL const Axis* axis;
  bool down;
  int output;
  int line;
};

FUNCTION Pass pass_at(GLOBAL const Fused* job, bool down, int x, int y) {
  const Pass pass = {down ? &job->y : &job->x, down, down ? y : x, down ? x : y};
  return pass;
}

/// Pillow's first pass for `count` rows from `top` on. A pixel of `between` is one word, and a row
/// past its end repeats the last.
FUNCTION void blend_rows(int reader, int count, int top, bool down, Item item,
                         GLOBAL const Fused* job) {
  const int last = job->between.height - 1;
  Levels sums[kMostRows];
  UNROLLED for (int row = 0; row < count; ++row) { sums[row] = levels(0, 0, 0, 0); }
  ROLLED for (int tap = 0; tap < (down ? job->y.taps : job->x.taps); ++tap) {
    UNROLLED for (int row = 0; row < count; ++row) {
      const Pass pass = pass_at(job, down, item.x, least(top + row, last));
      const int line = job->first_line + pass.line;
      const int i = tap_index(item, pass.axis, pass.output, tap);
      const Levels p = read_bytes(reader, item.in, &job->frame, down ? line : i, down ? i : line);
      sums[row] = add_levels(sums[row], fixed_weight(item, pass.axis, pass.output, tap), p);
    }
  }
  UNROLLED for (int row = 0; row < count; ++row) {
    const Levels p = pillow_levels(sums[row]);
    *(GLOBAL unsigned*)(item.scratch + offset_of(&job->between, item.x, least(top + row, last))) =
        (unsigned)p.r | (unsigned)p.g << 8 | (unsigned)p.b << 16 | (unsigned)p.a << 24;
  }
}

/// Calls `function(reader, count, top, ...)` for an item's rows. The commonest readers come as
/// constants and get all the rows at once; the others' code is too long to repeat.
#define FOR_ROWS(rows, item, job, function, ...)                               \
  if ((job)->frame.reader == kReadRgb) {                                       \
    function(kReadRgb, rows, (item).y * (rows), __VA_ARGS__);                  \
  } else if ((job)->frame.reader == kReadYuv) {                                \
    function(kReadYuv, rows, (item).y * (rows), __VA_ARGS__);                  \
  } else if ((job)->frame.reader == kReadGray) {                               \
    function(kReadGray, rows, (item).y * (rows), __VA_ARGS__);                 \
  } else {                                                                     \
    ROLLED for (int y = (item).y * (rows); y < ((item).y + 1) * (rows); ++y) { \
      function((job)->frame.reader, 1, y, __VA_ARGS__);                        \
    }                                                                          \
  }

FUNCTION void blend_bytes_item(Item item) {
  GLOBAL const Fused* job = JOB(Fused, item);
  if (job->blend != kPillow || item.x >= job->between.width ||
      item.y * kBlendedRows >= job->between.height) {
    return;
  }
  if (job->down_first != 0) {
    FOR_ROWS(kBlendedRows, item, job, blend_rows, true, item, job)
  } else {
    FOR_ROWS(kBlendedRows, item, job, blend_rows, false, item, job)
  }
}

/// The first pass of the blends that sum in f32.
FUNCTION void blend_floats_item(Item item) {
  GLOBAL const Fused* job = JOB(Fused, item);
  if (job->blend < kArea || item.x >= job->between.width || item.y >= job->between.height) {
    return;
  }
  const Pass pass = pass_at(job, job->down_first != 0, item.x, item.y);
  const int line = job->first_line + pass.line;
  Floats sum = floats(0, 0, 0, 0);
  for (int tap = 0; tap < pass.axis->taps; ++tap) {
    const int i = tap_index(item, pass.axis, pass.output, tap);
    const int u = pass.down ? line : i;
    const int v = pass.down ? i : line;
    const Floats p = job->blend == kUnrounded
                         ? read_unrounded(item.in, &job->frame, u, v)
                         : as_floats(read_bytes(job->frame.reader, item.in, &job->frame, u, v));
    sum = add_floats(sum, real_weight(item, pass.axis, pass.output, tap), p);
  }
  store_pixel(sum, item.scratch, &job->between, item.x, item.y);
}

/// What one tap of the second pass reads.
FUNCTION Floats floats_between(Item item, GLOBAL const Fused* job, Pass pass, int tap) {
  const int i = tap_index(item, pass.axis, pass.output, tap) - job->first_line;
  return load_pixel(item.scratch, &job->between, pass.down ? pass.line : i,
                    pass.down ? i : pass.line, 0);
}

FUNCTION Floats finish_floats(Item item, GLOBAL const Fused* job, Pass pass) {
  Floats sum = floats(0, 0, 0, 0);
  for (int tap = 0; tap < pass.axis->taps; ++tap) {
    sum = add_floats(sum, real_weight(item, pass.axis, pass.output, tap),
                     floats_between(item, job, pass, tap));
  }
  return sum;
}

/// The second pass, to bytes.
FUNCTION Levels finish_bytes(Item item, GLOBAL const Fused* job, int x, int y) {
  const Pass pass = pass_at(job, job->down_first == 0, x, y);
  if (job->blend == kArea) {
    return rounded(finish_floats(item, job, pass), 1);
  }
  Levels sum = levels(0, 0, 0, 0);
  if (job->blend == kBoxMean) {
    for (int tap = 0; tap < pass.axis->taps; ++tap) {
      const Floats row = floats_between(item, job, pass, tap);
      sum = add_levels(sum, 1, levels((int)row.r, (int)row.g, (int)row.b, (int)row.a));
    }
    return rounded(as_floats(sum), job->gain);
  }
  for (int tap = 0; tap < pass.axis->taps; ++tap) {
    const int i = tap_index(item, pass.axis, pass.output, tap) - job->first_line;
    const i64 at = offset_of(&job->between, pass.down ? x : i, pass.down ? i : y);
    const int word = *(GLOBAL const int*)(item.scratch + at);
    sum = add_levels(sum, fixed_weight(item, pass.axis, pass.output, tap),
                     levels(word & 255, word >> 8 & 255, word >> 16 & 255, word >> 24 & 255));
  }
  return pillow_levels(sum);
}

/// `blend` is kPick, kLinear, or any other for a second pass.
FUNCTION Levels resized_at(int reader, int blend, Item item, GLOBAL const Fused* job, int x,
                           int y) {
  if (blend > kLinear) {
    return finish_bytes(item, job, x, y);
  }
  const int left = tap_index(item, &job->x, x, 0);
  if (blend == kPick) {
    return read_bytes(reader, item.in, &job->frame, left, tap_index(item, &job->y, y, 0));
  }
  const int right = tap_index(item, &job->x, x, 1);
  Levels sum = levels(2, 2, 2, 2);
  UNROLLED for (int tap = 0; tap < 2; ++tap) {
    const int row = tap_index(item, &job->y, y, tap);
    const int weight = fixed_weight(item, &job->y, y, tap);
    Levels h = add_levels(levels(0, 0, 0, 0), fixed_weight(item, &job->x, x, 0),
                          read_bytes(reader, item.in, &job->frame, left, row));
    h = add_levels(h, fixed_weight(item, &job->x, x, 1),
                   read_bytes(reader, item.in, &job->frame, right, row));
    sum = add_levels(sum, 1,
                     levels(weight * (h.r >> 4) >> 16, weight * (h.g >> 4) >> 16,
                            weight * (h.b >> 4) >> 16, weight * (h.a >> 4) >> 16));
  }
  return levels(sum.r >> 2, sum.g >> 2, sum.b >> 2, sum.a >> 2);
}

FUNCTION void store_element(int type, int element, GLOBAL Byte* at) {
  if (type == kF32) {
    *(GLOBAL int*)at = element;
  } else if (type == kF16) {
    *(GLOBAL unsigned short*)at = (unsigned short)element;
  } else {
    *at = (Byte)element;
  }
}

/// `type` is the output's, as a constant.
FUNCTION void store_rows(int type, int count, int top, const Levels* pixels, Item item,
                         GLOBAL const Fused* job) {
  GLOBAL const Raster* out = &job->out;
  GLOBAL Byte* at[kMostRows];
  UNROLLED for (int row = 0; row < count; ++row) {
    at[row] = item.out + offset_of(out, item.x, least(top + row, out->height - 1));
    store_element(type, pixels[row].r, at[row]);
  }
  if (out->channels > 1) {
    UNROLLED for (int row = 0; row < count; ++row) {
      store_element(type, pixels[row].g, at[row] + out->channel);
      store_element(type, pixels[row].b, at[row] + 2 * out->channel);
    }
  }
  if (type == kU8 && out->channels > 3) {
    UNROLLED for (int row = 0; row < count; ++row) { at[row][out->alpha] = (Byte)pixels[row].a; }
  }
}

FUNCTION bool is_content(GLOBAL const Fused* job, int x, int y) {
  return (unsigned)(x - job->left) < (unsigned)job->x.outputs &&
         (unsigned)(y - job->top) < (unsigned)job->y.outputs;
}

FUNCTION Levels elements_of(Item item, GLOBAL const Fused* job, Levels p) {
  GLOBAL const int* elements = TABLE(int, item, job->elements);
  return levels(elements[p.r], elements[256 + p.g], elements[512 + p.b], p.a);
}

/// Resizes, pads, normalises and stores. Neighbouring items write neighbouring elements. So that no
/// branch lies between the loads, a row past the end repeats the last, and a row of padding beside
/// content reads the nearest row too.
FUNCTION void place_rows(int reader, int count, int top, int blend, Item item,
                         GLOBAL const Fused* job) {
  const int last = job->out.height - 1;
  if (top > last) {
    return;
  }
  const Levels pad = elements_of(item, job, levels(job->pad[0], job->pad[1], job->pad[2], 255));
  Levels pixels[kMostRows];
  if (is_content(job, item.x, within(job->top, top, top + count - 1))) {
    UNROLLED for (int row = 0; row < count; ++row) {
      const int wanted = least(top + row, last) - job->top;
      const int y = within(wanted, 0, job->y.outputs - 1);
      const Levels p =
          elements_of(item, job, resized_at(reader, blend, item, job, item.x - job->left, y));
      pixels[row] = levels(y == wanted ? p.r : pad.r, y == wanted ? p.g : pad.g,
                           y == wanted ? p.b : pad.b, reader == kReadRgba ? p.a : 255);
    }
  } else {
    UNROLLED for (int row = 0; row < count; ++row) { pixels[row] = pad; }
  }
  if (job->out.type == kF32) {
    store_rows(kF32, count, top, pixels, item, job);
  } else if (job->out.type == kF16) {
    store_rows(kF16, count, top, pixels, item, job);
  } else {
    store_rows(kU8, count, top, pixels, item, job);
  }
}

FUNCTION void place_picked_item(Item item) {
  GLOBAL const Fused* job = JOB(Fused, item);
  if (job->blend == kPick && item.x < job->out.width) {
    FOR_ROWS(kPickedRows, item, job, place_rows, kPick, item, job)
  }
}

FUNCTION void place_linear_item(Item item) {
  GLOBAL const Fused* job = JOB(Fused, item);
  if (job->blend == kLinear && item.x < job->out.width) {
    FOR_ROWS(kLinearRows, item, job, place_rows, kLinear, item, job)
  }
}

FUNCTION void place_blended_item(Item item) {
  GLOBAL const Fused* job = JOB(Fused, item);
  if (job->blend > kLinear && item.x < job->out.width) {
    for (int row = 0; row < kFinishedRows; ++row) {
      place_rows(job->frame.reader, 1, item.y * kFinishedRows + row, kPillow, item, job);
    }
  }
}

FUNCTION float normalized(GLOBAL const Fused* job, int channel, float pixel) {
  return (pixel / job->divisor - job->mean[channel]) / job->deviation[channel];
}

/// The same for kUnrounded.
FUNCTION void place_floats_item(Item item) {
  GLOBAL const Fused* job = JOB(Fused, item);
  if (item.x >= job->out.width || item.y >= job->out.height) {
    return;
  }
  Floats p = floats((float)job->pad[0], (float)job->pad[1], (float)job->pad[2], 0);
  if (is_content(job, item.x, item.y)) {
    p = finish_floats(item, job, pass_at(job, false, item.x - job->left, item.y - job->top));
    p = floats(p.r * job->gain, p.g * job->gain, p.b * job->gain, p.a * job->gain);
  }
  if (job->normalizes != 0) {
    p = floats(normalized(job, 0, p.r), normalized(job, 1, p.g), normalized(job, 2, p.b), 0);
  }
  store_pixel(p, item.out, &job->out, item.x, item.y);
}

END_KERNELS
// NOLINTEND(modernize-*)
