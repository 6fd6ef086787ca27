// A cascade beside its models' own runs, and what follows a result on a line.

#include <random>

#include "bare_session.h"
#include "contest.h"
#include "core/fail.h"
#include "core/threads.h"
#include "line/follower.h"
#include "line/loaded_recipe.h"

namespace foveal::bench {
namespace {

/// A hundred parts in ten lanes, which come round again, with their boxes a little off.
class Belt {
 public:
  Result next() {
    constexpr float kSpeed = 9;
    Result result{.size = kFrame};
    for (int i = 0; i < 100; ++i) {
      const float x = std::fmod(
          192.F * static_cast<float>(i % 10) + kSpeed * static_cast<float>(frames_), 1920.F);
      const float y = 100 * std::floor(static_cast<float>(i) / 10) + 40;
      const Box box{std::max(x - 35 + off(), 0.F), y + off(), std::min(x + 35 + off(), 1920.F),
                    y + 70 + off()};
      result.detections.push_back({0, "scratch", 0.9F, box});
    }
    ++frames_;
    return result;
  }

 private:
  float off() { return std::normal_distribution<float>(0, 1.5F)(random_); }

  std::mt19937 random_{0};  // NOLINT(bugprone-random-generator-seed)
  int frames_ = 0;
};

}  // namespace

void cascade_suite(const std::string& detector, const std::string& classifier,
                   const std::string& image) {
  constexpr int kCrops = 20;
  const Image frame = read_image(image);
  for (const int threads : {1, thread_budget()}) {
    Recipe first =
        Recipe::load(detector).set("preset", "yolox").set("run.threads", std::to_string(threads));
    const Recipe second = Recipe::load(classifier).set("preset", "torchvision");
    const Tensor whole = Preprocessor(first.preprocess_options()).run(frame);
    const Tensor crop = Preprocessor(second.preprocess_options()).run(frame);
    BareSession bare_detector(detector, threads, whole, /*spins=*/false);
    BareSession bare_classifier(classifier, threads, crop, /*spins=*/false);
    Pipeline cascade(
        first.set("decode", fmt::format("{{score = 0.001, max_detections = {}}}", kCrops))
            .set("then.kind",
                 fmt::format("{{recipe = '{}', preset = 'torchvision'}}", classifier)));
    require(std::ranges::count_if(cascade.run(frame).detections,
                                  [](const Detection& one) {
                                    return !one.then.at(0).result.classes.empty();
                                  }) == kCrops,
            "not all of the crops were classified");
    const auto models_alone = [&] {
      bare_detector.run();
      for (int i = 0; i < kCrops; ++i) {
        bare_classifier.run();
      }
    };
    contest(fmt::format("{} thread{}", threads, threads == 1 ? "" : "s"),
            {{"Foveal", [&] { cascade.run(frame); }}, {"Runs alone", models_alone}}, 20);
  }
}

void tracking_suite(const std::string& recipe) {
  Recipe keys = Recipe::load(recipe);
  keys.set("track.classes", "scratch").set("verdict.allow_blank", "true");
  keys.set("count.gate.line", "[[960, 0], [960, 1080]]");
  keys.set("count.bay.zone", "[[200, 200], [700, 200], [700, 900], [200, 900]]");
  const LoadedRecipe loaded(open_model(keys, 1));
  const Image pixels({PixelFormat::gray, 1, 1});
  std::array<Belt, 3> belts;
  Tracker tracker;
  Follower follower(loaded.tracks);
  std::size_t parts = 0;
  const auto track = [&] {
    std::vector<Box> boxes;
    for (const Detection& one : belts[0].next().detections) {
      boxes.push_back(one.box);
    }
    tracker.update(boxes, {}, {}, {}, kFrame);
  };
  const auto follow = [&] {
    Result result = belts[1].next();
    std::optional views = loaded.add_verdict(ImageView(pixels), result);
    parts += follower.follow({}, result, std::move(views)).size();
  };
  contest("100 objects",
          {{"Tracker", track},
           {"With two counts and verdicts", follow},
           {"Making up the boxes", [&] { belts[2].next(); }}},
          4);
  require(parts > 0, "no part has left the belt");
}

}  // namespace foveal::bench
