#include "bank/witness.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "foveal/io.h"
#include "foveal/ops.h"
#include "io/codecs/codec.h"

namespace foveal::bank {
namespace {

float sum_of_squares(std::span<const float> values) {
  return std::inner_product(values.begin(), values.end(), values.begin(), 0.F);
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
  return {frame.size(), encode_png(small)};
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
    std::vector<float> change = witness_cells(features, view.layer);
    std::ranges::transform(change, before, change.begin(), std::minus());
    drift.relative =
        std::max(drift.relative, std::sqrt(sum_of_squares(change) / sum_of_squares(before)));
    if (view.reach == 0) {
      std::vector<float> whitened(change.size());
      ops::project({change, view.dimensions()}, view.whitening, whitened);
      const float moved = std::sqrt(sum_of_squares(whitened) / kWitnessCells);
      drift.excess = std::max(drift.excess, view.excess(std::hypot(view.usual, moved)));
    }
  }
  return drift;
}

}  // namespace foveal::bank
