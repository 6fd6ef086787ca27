// What a call through the C API costs.

#include "contest.h"
#include "core/fail.h"
#include "foveal/foveal_c.h"

namespace foveal::bench {

void c_api_suite(const std::string& recipe, const std::string& image) {
  const Image pixels = read_image(image);
  const foveal_frame frame{.struct_size = sizeof frame,
                           .format = FOVEAL_RGB,
                           .width = pixels.width,
                           .height = pixels.height,
                           .planes = {pixels.row(0)}};
  foveal_recipe* keys = nullptr;
  require(foveal_recipe_load(recipe.c_str(), &keys) == 0 &&
              foveal_recipe_set(keys, "run.threads", "1") == 0,
          "the recipe does not load");
  // Where its buffers lie in memory moves a model's time by 1 or 2 %, so many pairs are timed, and
  // each loads first in turn.
  for (int pair = 0; pair < 40; ++pair) {
    foveal_pipeline* in_c = nullptr;
    const auto load_if = [&](bool is_its_turn) {
      require(!is_its_turn || foveal_pipeline_new(keys, &in_c) == 0, "the model does not load");
    };
    load_if(pair % 2 == 0);
    Pipeline in_cpp(Recipe::load(recipe).set("run.threads", "1"));
    load_if(pair % 2 == 1);
    const std::int64_t expected = std::ssize(in_cpp.run(pixels).detections);
    const auto through_c = [&](bool reads_boxes) {
      foveal_result* result = nullptr;
      foveal_column boxes{sizeof boxes};
      require(foveal_pipeline_run(in_c, &frame, &result) == 0, "it fails");
      require(!reads_boxes || (foveal_result_column(result, "boxes", &boxes) == 0 &&
                               boxes.shape[0] == expected),
              "the two differ");
      foveal_result_free(result);
    };
    // In pairs, since a pipeline that runs twice in a row finds its buffers in the cache.
    for (const bool reads_boxes : {false, true}) {
      contest(reads_boxes ? "And reading its boxes" : "A run",
              {{"C++", [&] { in_cpp.run(pixels); }}, {"C", [&] { through_c(reads_boxes); }}}, 0.4);
    }
    foveal_pipeline_free(in_c);
  }
  foveal_recipe_free(keys);
}

}  // namespace foveal::bench
