// Reads frames whose pixels are whole bytes side by side, and turns colour to grey.

#include "core/formats.h"
#include "ops/cpu/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/cpu/packed.cc"
#include <hwy/foreach_target.h>

#include "ops/cpu/gather-inl.h"
#include "ops/cpu/stages.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {

class GrayReader final : public FrameReader {
 public:
  GrayReader(const ImageSpec& spec, std::span<const int> columns)
      : FrameReader(std::ssize(columns), 1),
        gather_({columns.begin(), columns.end()}, spec.width) {}

  void read(int y, const Planes& out) override {
    gather_(frame().row(y), frame().row(row_after(y)), out[0]);
  }

 private:
  ByteGather gather_;
};

template <int kPlanes>
class ColorReader final : public FrameReader {
 public:
  ColorReader(const ImageSpec& spec, std::span<const int> order, std::span<const int> columns)
      : FrameReader(std::ssize(columns), kPlanes), gather_(columns, spec, order) {}

  void read(int y, const Planes& out) override {
    gather_(frame().row(y), frame().row(row_after(y)), out);
  }

 private:
  PixelGather<kPlanes> gather_;
};

class GrayStage final : public RowStage {
 public:
  GrayStage(RowSourcePtr source, GrayWeights weights)
      : RowStage(std::move(source), {}, 1), weights_(weights), rgb_(3, width()) {}

  void expect(int y) override { input().expect(y); }

  void read(int y, const Planes& out) override {
    const Planes rgb = planes_of(rgb_, 0, 3);
    input().read(y, rgb);
    // Green's weight is too large for 16 bits, so red and blue each carry half of it.
    const I32 red_green = hn::Set(kI32, pair_of(weights_.red, weights_.green / 2));
    const I32 blue_green = hn::Set(kI32, pair_of(weights_.blue, weights_.green / 2));
    const auto gray = [&](U8 rg, U8 bg) HWY_ATTR {
      const I32 sum = hn::Add(dot_pairs(rg, red_green), dot_pairs(bg, blue_green));
      return hn::ShiftRight<16>(hn::Add(sum, hn::Set(kI32, 1 << 15)));
    };
    std::uint8_t* const to = out[0];
    for (int x = 0, end = width(); x < end; x += kBytes) {
      const U8 green = hn::Load(kU8, rgb[1] + x);
      const std::array rg = widen_pairs(hn::Load(kU8, rgb[0] + x), green);
      const std::array bg = widen_pairs(hn::Load(kU8, rgb[2] + x), green);
      hn::StoreU(pack_blocks(gray(rg[0], bg[0]), gray(rg[1], bg[1]), gray(rg[2], bg[2]),
                             gray(rg[3], bg[3])),
                 kU8, to + x);
    }
  }

 private:
  GrayWeights weights_;
  Lines<std::uint8_t> rgb_;
};

RowSourcePtr packed_reader(const ImageSpec& frame, std::span<const int> order,
                           std::span<const int> columns) {
  if (order.size() == 1) {
    return std::make_unique<GrayReader>(frame, columns);
  }
  if (order.size() == 4) {
    return std::make_unique<ColorReader<4>>(frame, order, columns);
  }
  return std::make_unique<ColorReader<3>>(frame, order, columns);
}

RowSourcePtr gray_stage(RowSourcePtr input, GrayWeights weights) {
  return std::make_unique<GrayStage>(std::move(input), weights);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {

RowSourcePtr make_packed_reader(const ImageSpec& frame, std::span<const int> order,
                                std::span<const int> columns) {
  return FOVEAL_DISPATCH(packed_reader)(frame, order, columns);
}

RowSourcePtr make_gray_stage(RowSourcePtr input, GrayWeights weights) {
  return FOVEAL_DISPATCH(gray_stage)(std::move(input), weights);
}

}  // namespace foveal::ops
#endif
