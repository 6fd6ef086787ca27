#include "bringup/match/search.h"

#include <algorithm>
#include <ranges>

#include "ops/fit.h"
#include "ops/resize_plan.h"

namespace foveal::match {
namespace {

constexpr std::array kModesByUse{
    Resize::opencv_linear,  Resize::pillow_bilinear, Resize::pillow_bicubic,
    Resize::opencv_area,    Resize::pillow_lanczos,  Resize::opencv_nearest,
    Resize::pillow_nearest, Resize::pillow_box,      Resize::torch_bilinear};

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

/// Resizes once, and holds that against the tensor in each order of channels.
std::vector<Trial> try_orders(const Search& search, Trial trial) {
  const Target& target = *search.target;
  const Placement& placement = search.fits.placements[trial.placement];
  const Rect content = ops::covered({.tensor = target.size, .placed = placement.placed});
  const std::vector orders = target.channels == 1 ? std::vector{Channels::gray}
                                                  : std::vector{Channels::rgb, Channels::bgr};
  trial.channels = orders.front();
  const Tensor pixels =
      pixels_of(search.view.image, search.options_for(placement.recipes.front(), trial));
  const int row_step = static_cast<int>(target.index(1, 0) / kGlance) | 1;
  std::vector<Trial> trials;
  for (const Channels order : orders) {
    trial.channels = order;
    trial.mapping = map_levels(target, pixels, order, content, row_step);
    if (trial.mapping.agreement != Agreement::loose && row_step > 1) {
      trial.mapping = map_levels(target, pixels, order, content, 1);
    }
    trials.push_back(trial);
  }
  return trials;
}

/// This mode is never the nearest miss: by not rounding, it comes near all that are like it.
void try_unrounded(Search& search, std::size_t index) {
  if (size_of(search.target->dtype) == 1) {
    return;
  }
  for (Trial& trial : try_orders(search, {index, Resize::torch_bilinear})) {
    if (trial.mapping.agreement != Agreement::loose) {
      keep_if_best(std::move(trial), search.trials);
    }
  }
}

void try_mode(Search& search, std::size_t index, Resize resize) {
  const Placement& placement = search.fits.placements[index];
  if (placement.box && !ops::is_pillow(resize)) {
    return;
  }
  if (resize == Resize::torch_bilinear) {
    try_unrounded(search, index);
    return;
  }
  const auto height_first = [&](int pillow) {
    return ops::resizes_height_first(pillow, search.probe.picture(), placement.placed.size());
  };
  const int oldest = ops::is_pillow_filter(resize) ? kOldestPillow : kNewestPillow;
  std::vector<Trial> trials;
  for (int pillow = kNewestPillow; pillow >= oldest; --pillow) {
    if (trials.empty() || height_first(pillow) != height_first(pillow + 1)) {
      trials = try_orders(search, {index, resize, pillow});
    }
    for (Trial trial : trials) {
      trial.pillow = pillow;
      keep_if_best(std::move(trial), search.trials);
    }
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

PreprocessOptions Search::options_for(std::size_t recipe, const Trial& trial) const {
  PreprocessOptions options = fits.recipes[recipe];
  options.region = view.framing.region;
  options.rotate = view.framing.rotate;
  options.flip = view.framing.flip;
  options.steps = view.framing.steps;
  options.resize = trial.resize;
  options.pillow = trial.pillow;
  options.channels = trial.channels;
  options.layout = target->layout;
  options.dtype = target->dtype;
  return options;
}

}  // namespace foveal::match
