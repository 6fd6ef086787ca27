#include "bare_session.h"
#include "contest.h"
#include "core/fail.h"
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

}  // namespace foveal::bench
