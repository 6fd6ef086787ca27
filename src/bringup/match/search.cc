#include "bringup/match/search.h"

#include <algorithm>
#include <ranges>

#include "ops/fit.h"

namespace foveal::match {
namespace {

constexpr std::array kModesByUse{
    Resize::opencv_linear,  Resize::pillow_bilinear, Resize::pillow_bicubic, Resize::opencv_area,
    Resize::pillow_lanczos, Resize::opencv_nearest,  Resize::pillow_nearest, Resize::pillow_box};

/// About this many pixels are enough to rule a trial out.
constexpr std::size_t kGlance = 1 << 14;

void keep_if_best(Trial trial, std::vector<Trial>& best) {
  const bool are_linear = !best.empty() && trial.mapping.agreement == Agreement::linear &&
                          best.front().mapping.agreement == Agreement::linear;
  if (!are_linear && !best.empty()) {
    if (best.front().is_better_than(trial)) {
      return;
    }
    if (trial.is_better_than(best.front())) {
      best.clear();
    }
  }
  best.push_back(std::move(trial));
}

void try_mode(Search& search, std::size_t index, Resize resize) {
  const Target& target = *search.target;
  const Placement& placement = search.fits.placements[index];
  const Rect content = ops::covered({.tensor = target.size, .placed = placement.placed});
  const std::vector orders = target.channels == 1 ? std::vector{Channels::gray}
                                                  : std::vector{Channels::rgb, Channels::bgr};
  const Tensor pixels = pixels_of(
      search.view.image, search.options_for(placement.recipes.front(), resize, orders.front()));
  const int row_step = static_cast<int>(target.index(1, 0) / kGlance) | 1;
  for (const Channels order : orders) {
    Mapping mapping = map_levels(target, pixels, order, content, row_step);
    if (mapping.agreement != Agreement::loose && row_step > 1) {
      mapping = map_levels(target, pixels, order, content, 1);
    }
    keep_if_best({index, resize, order, std::move(mapping)}, search.trials);
  }
}

}  // namespace

Search::Search(View seen, const Target& sought, const PreprocessOptions* given)
    : view(std::move(seen)),
      target(&sought),
      probe(view, sought),
      fits(list_fits(probe.picture(), sought.size, given)),
      shortlist(probe.shortlist(fits)) {}

void Search::run() {
  std::vector modes(kModesByUse.begin(), kModesByUse.end());
  // The probe only approximates a resize, so the right placement need not be its first.
  double limit = 4 * promise() + 1e-3;
  const std::size_t most = promise() < 0.5 ? shortlist.size() : 3;
  for (const Probe::Ranked& ranked : shortlist | std::views::take(most)) {
    if (ranked.unexplained > limit) {
      break;
    }
    for (const Resize resize : modes) {
      try_mode(*this, ranked.placement, resize);
    }
    if (found()) {
      // Another placement can give the same pixels only if its samples are much the same.
      limit = std::min(limit, 1.2 * ranked.unexplained + 1e-9);
      std::erase_if(modes, [&](Resize resize) {
        return std::ranges::count(trials, resize, &Trial::resize) == 0;
      });
    }
  }
}

PreprocessOptions Search::options_for(std::size_t recipe, Resize resize, Channels channels) const {
  PreprocessOptions options = fits.recipes[recipe];
  options.region = view.framing.region;
  options.rotate = view.framing.rotate;
  options.flip = view.framing.flip;
  options.steps = view.framing.steps;
  options.resize = resize;
  options.channels = channels;
  options.layout = target->layout;
  options.dtype = target->dtype;
  return options;
}

}  // namespace foveal::match
