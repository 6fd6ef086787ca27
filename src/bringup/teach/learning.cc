#include "bringup/teach/learning.h"

#include <algorithm>
#include <array>

#include "bank/scorer.h"
#include "bringup/teach/in_parallel.h"
#include "bringup/teach/whitening.h"

namespace foveal::teach {
namespace {

/// A bank without one of these is nearly as good as the whole.
constexpr std::size_t kFolds = 8;
constexpr std::size_t kWhiteningImages = 32;
constexpr std::size_t kWhiteningPatches = 20'000;

struct Design {
  bool is_coarse;
  int reach;
  int worst;
  double shrinkage;
};

constexpr std::array kViews{
    // Specks and thin lines.
    Design{.is_coarse = false, .reach = 0, .worst = 2, .shrinkage = 1},
    // Stains and dents.
    Design{.is_coarse = false, .reach = 1, .worst = 3, .shrinkage = 0.3},
    // Broken, missing or misplaced pieces, which show best in the backbone's own measure.
    Design{.is_coarse = true, .reach = 1, .worst = 24, .shrinkage = 100},
    // An empty belt, of which each patch is a good one.
    Design{.is_coarse = true, .reach = bank::View::kWhole, .worst = 1, .shrinkage = 100}};

std::vector<bank::View> views_of(std::span<const bank::Layer> layers) {
  std::vector<bank::View> views;
  for (const Design& design : kViews) {
    const int layer = design.is_coarse ? static_cast<int>(layers.size()) - 1 : 0;
    views.push_back(
        {layer, design.reach, design.worst, std::vector<float>(layers[layer].dimensions())});
  }
  return views;
}

}  // namespace

Learner::Learner(FeatureReader& reader, bank::Bank blank, std::span<const std::string> paths,
                 int patches, const std::function<void()>& step)
    : reader_(reader),
      paths_(paths),
      patches_(patches),
      step_(step),
      bank_(std::move(blank)),
      folds_(std::min(kFolds, paths.size())) {
  bank_.views = views_of(bank_.layers);
  distances_.assign(paths.size(), std::vector<float>(bank_.views.size()));
  find_whitening();
  collect();
  for (std::size_t fold = 0; fold < folds_; ++fold) {
    measure(fold);
  }
}

std::size_t Learner::steps_for(std::size_t images) {
  return std::min(images, kWhiteningImages) + 2 * images;
}

std::vector<std::string> Learner::paths_of(std::size_t fold) const {
  std::vector<std::string> own;
  for (std::size_t image = fold; image < paths_.size(); image += folds_) {
    own.push_back(paths_[image]);
  }
  return own;
}

void Learner::find_whitening() {
  std::vector<std::string> sample(std::min(paths_.size(), kWhiteningImages));
  for (std::size_t i = 0; i < sample.size(); ++i) {
    sample[i] = paths_[i * paths_.size() / sample.size()];
  }
  std::vector<Moments> moments;
  moments.reserve(bank_.views.size());
  for (const bank::View& view : bank_.views) {
    moments.emplace_back(view.dimensions());
  }
  std::vector<std::size_t> taken(moments.size());
  const auto add = [&](const Pass& pass, std::size_t index) {
    const bank::View& view = bank_.views[index];
    std::vector<float> values;
    pass.features.centre(view, 0, view.grid_in(bank_.layers).height, values);
    const ops::Points all{values, view.dimensions()};
    const std::size_t share = kWhiteningPatches / sample.size() / pass.tiles + 1;
    for (std::size_t i = 0; i < std::min(share, all.size()); ++i) {
      moments[index].add(all[bank::spread_cell(taken[index]++, all.size())]);
    }
  };
  const auto use = [&](std::span<const Pass> passes) {
    in_parallel(moments.size(), reader_.threads(), [&](std::size_t index) {
      // The later views are wider, and take longer.
      std::ranges::for_each(passes, [&](const Pass& one) { add(one, moments.size() - 1 - index); });
    });
  };
  reader_.read(sample, use, step_);
  in_parallel(moments.size(), reader_.threads(), [&](std::size_t index) {
    moments[index].whiten(bank_.views[index], kViews[index].shrinkage);
  });
}

void Learner::collect() {
  const std::vector<bank::View>& views = bank_.views;
  const auto for_each_view = [&](const auto& task) {
    in_parallel(views.size(), reader_.threads(), task);
  };
  // By view, and then by fold.
  std::vector<std::vector<Coreset>> parts(views.size());
  const auto use = [&](std::span<const Pass> passes) {
    for_each_view([&](std::size_t i) {
      for (const Pass& pass : passes) {
        parts[i].back().add(pass.features.whitened(views[i]));
      }
    });
  };
  for (std::size_t fold = 0; fold < folds_; ++fold) {
    for_each_view([&](std::size_t i) { parts[i].emplace_back(views[i].dimensions(), patches_); });
    reader_.read(paths_of(fold), use, step_);
    for_each_view([&](std::size_t i) { parts[i].back().reduce(); });
  }
  coresets_.resize(views.size());
  for_each_view([&](std::size_t i) { coresets_[i] = std::make_unique<JointCoreset>(parts[i]); });
}

void Learner::measure(std::size_t fold) {
  const bank::IndexedBank others(merged(fold));
  std::vector<bank::Scorer> scorers(reader_.streams());
  const auto use = [&](std::span<const Pass> passes) {
    in_parallel(passes.size(), reader_.threads(),
                [&](std::size_t i) { scorers[i].measure(others, passes[i].features); });
    for (std::size_t i = 0; i < passes.size(); ++i) {
      std::vector<float>& worst = distances_[passes[i].image * folds_ + fold];
      for (std::size_t view = 0; view < worst.size(); ++view) {
        worst[view] = std::max(worst[view], scorers[i].distance(view));
      }
    }
  };
  reader_.read(paths_of(fold), use, step_);
}

bank::Bank Learner::merged(std::optional<std::size_t> without) const {
  bank::Bank bank = bank_;
  for (std::size_t i = 0; i < bank.views.size(); ++i) {
    bank.views[i].patches = coresets_[i]->patches(without);
  }
  return bank;
}

}  // namespace foveal::teach
