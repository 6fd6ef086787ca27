#include "bank/witness.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "foveal/io.h"
#include "foveal/ops.h"
#include "io/codecs/codec.h"

namespace foveal::bank {
namespace {

std::vector<float> as_patches(std::vector<float> cells, const View& view) {
  for (std::size_t first = 0; first < cells.size(); first += view.mean.size()) {
    ops::centre_direction(std::span(cells).subspan(first, view.mean.size()), view.mean);
  }
  std::vector<float> patches(cells.size());
  ops::project({cells, view.dimensions()}, view.whitening, patches);
  return patches;
}

}  // namespace

Witness make_witness(const ImageView& frame, Rect area) {
  constexpr double kPixels = 400 * 400;
  const Image rgb({PixelFormat::rgb, frame.width, frame.height});
  ops::cvt_color(frame, rgb);
  const double scale = std::min(std::sqrt(kPixels / area.width / area.height), 1.0);
  const auto side = [&](int length) { return static_cast<int>(std::ceil(length * scale)); };
  const Image small({PixelFormat::rgb, side(area.width), side(area.height)});
  ops::resize(ops::crop(ImageView(rgb), area), small, Resize::pillow_bilinear);
  return {frame.size(), area.size(), encode_png(small)};
}

Image picture_of(const Witness& witness) { return decode_image(witness.png); }

std::vector<float> witness_cells(const Features& features, std::size_t layer) {
  const ops::Points all = features.of_layer(layer);
  std::vector<float> some;
  for (int i = 0; i < kWitnessCells; ++i) {
    std::ranges::copy(all[spread_cell(i, all.size())], std::back_inserter(some));
  }
  return some;
}

Drift drift_of(const Bank& bank, const Features& features) {
  Drift drift;
  for (const View& view : bank.views) {
    const std::vector<float>& before = bank.layers[view.layer].witness;
    const std::vector<float> now = witness_cells(features, view.layer);
    drift.relative =
        std::max(drift.relative,
                 std::sqrt(ops::squared_distance(before, now) /
                           std::inner_product(before.begin(), before.end(), before.begin(), 0.F)));
    if (view.reach == 0) {
      const float moved = std::sqrt(
          ops::squared_distance(as_patches(before, view), as_patches(now, view)) / kWitnessCells);
      drift.excess = std::max(drift.excess, view.excess(std::hypot(view.usual, moved)));
    }
  }
  return drift;
}

}  // namespace foveal::bank
