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
  // Where its buffers lie in memory moves a model's time by 1 or 2 %, so many pairs are timed.
  for (int pair = 0; pair < 20; ++pair) {
    Pipeline in_cpp(Recipe::load(recipe).set("run.threads", "1"));
    foveal_pipeline* in_c = nullptr;
    require(foveal_pipeline_new(keys, &in_c) == 0, "the model does not load");
    const std::int64_t expected = std::ssize(in_cpp.run(pixels).detections);
    const auto through_c = [&] {
      foveal_result* result = nullptr;
      foveal_column boxes{sizeof boxes};
      require(foveal_pipeline_run(in_c, &frame, &result) == 0 &&
                  foveal_result_column(result, "boxes", &boxes) == 0 && boxes.shape[0] == expected,
              "the two differ");
      foveal_result_free(result);
    };
    contest("The bundled detector", {{"C++", [&] { in_cpp.run(pixels); }}, {"C", through_c}}, 0.75);
    foveal_pipeline_free(in_c);
  }
  foveal_recipe_free(keys);
}

}  // namespace foveal::bench
