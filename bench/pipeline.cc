#include <fmt/ranges.h>

#include <thread>

#include "bare_session.h"
#include "contest.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/threads.h"

namespace foveal::bench {

void pipeline_suite(const std::string& model, const std::string& image) {
  const Image frame = read_image(image);
  for (const int threads : {1, thread_budget()}) {
    const std::string job = fmt::format("{} thread{}", threads, threads == 1 ? "" : "s");
    Recipe recipe = Recipe::load(model).set("preset", "yolox");
    recipe.set("run.threads", std::to_string(threads));
    Pipeline pipeline(recipe);
    const Tensor input = Preprocessor(recipe.preprocess_options()).run(frame);
    BareSession bare(model, threads, input);

    const Result raw = Pipeline(recipe.set("decode.type", "raw")).run(frame);
    const std::vector<float> ours = raw.outputs[0].tensor.to_floats();
    require(std::equal(ours.begin(), ours.end(), bare.run()), "{}: the outputs differ", job);
    contest(job, {{"Foveal", [&] { pipeline.run(frame); }}, {"Run alone", [&] { bare.run(); }}}, 8);
  }
}

void chain_suite(const std::string& detector, const std::string& classifier,
                 const std::string& image) {
  const Image frame = read_image(image);
  Pipeline first(Recipe::load(detector).set("preset", "yolox"));
  Pipeline second(Recipe::load(classifier).set("preset", "torchvision"));
  // In bursts, so that a model alone does not follow the other.
  constexpr int kBurst = 10;
  const auto burst = [&](const std::vector<Pipeline*>& pipelines) {
    return [&frame, pipelines] {
      for (int i = 0; i < kBurst; ++i) {
        for (Pipeline* pipeline : pipelines) {
          pipeline->run(frame);
        }
      }
    };
  };
  contest(fmt::format("{} frames", kBurst),
          {{"In turn", burst({&first, &second})},
           {"Detector", burst({&first})},
           {"Classifier", burst({&second})}},
          12);
}

void camera_suite(const std::string& model, const std::string& image, double seconds) {
  constexpr double kPeriodMs = 40;
  // A camera's ring: more than the caches hold, and as many as may wait.
  constexpr int kBuffers = 16;
  const Image photo = read_image(image);
  std::vector<Image> ring;
  for (int i = 0; i < kBuffers; ++i) {
    ops::cvt_color(photo,
                   ring.emplace_back(ImageSpec{PixelFormat::nv12, photo.width, photo.height}));
  }
  Recipe recipe = Recipe::load(model).set("preset", "yolox");
  recipe.set("engine", "{queue = 4, when_full = 'drop-oldest'}");
  const Box expected = Pipeline(recipe).run(ring[0]).detections.at(0).box;

  // A frame with no result, or another, keeps its -1.
  std::vector<double> ms(static_cast<std::size_t>(seconds * 1e3 / kPeriodMs), -1);
  Engine engine(recipe);
  const Clock::time_point start = Clock::now();
  for (std::size_t i = 0; i < ms.size(); ++i) {
    const Clock::time_point due = after(start, i * kPeriodMs);
    std::this_thread::sleep_until(due);
    engine.submit(ring[i % kBuffers], [&, i, due](const Outcome& outcome) {
      const auto* result = std::get_if<Result>(&outcome);
      if (result != nullptr && result->detections.at(0).box == expected) {
        ms[i] = ms_between(due, Clock::now());
      }
    });
  }
  engine.drain();
  fmt::print("[{:.3f}]\n", fmt::join(ms, ","));
}

}  // namespace foveal::bench
