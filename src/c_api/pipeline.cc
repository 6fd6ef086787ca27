// Recipes, and the pipelines that are made from them.

#include "c_api/handles.h"

// NOLINTNEXTLINE(readability-identifier-naming): it is C's.
struct foveal_pipeline {
  foveal::Pipeline pipeline;
};

using foveal::c_api::created;
using foveal::c_api::given;
using foveal::c_api::guarded;

foveal_status foveal_recipe_load(const char* path, foveal_recipe** recipe) {
  return created(recipe,
                 [&] { return new foveal_recipe{foveal::Recipe::load(given(path, "the path"))}; });
}

foveal_status foveal_recipe_parse(const char* toml, foveal_recipe** recipe) {
  return created(recipe,
                 [&] { return new foveal_recipe{foveal::Recipe::parse(given(toml, "the text"))}; });
}

foveal_status foveal_recipe_set(foveal_recipe* recipe, const char* key, const char* value) {
  return guarded([&] {
    given(recipe, "the recipe")->recipe.set(given(key, "the key"), given(value, "the value"));
  });
}

void foveal_recipe_free(foveal_recipe* recipe) { delete recipe; }

foveal_status foveal_pipeline_new(const foveal_recipe* recipe, foveal_pipeline** pipeline) {
  return created(pipeline, [&] {
    return new foveal_pipeline{foveal::Pipeline(given(recipe, "the recipe")->recipe)};
  });
}

foveal_status foveal_pipeline_run(foveal_pipeline* pipeline, const foveal_frame* frame,
                                  foveal_result** result) {
  return created(result, [&] {
    return new foveal_result(foveal::Answer{
        .outcome = given(pipeline, "the pipeline")->pipeline.run(foveal::c_api::view_of(frame))});
  });
}

foveal_status foveal_pipeline_run_file(foveal_pipeline* pipeline, const char* path,
                                       foveal_result** result) {
  return created(result, [&] {
    const std::filesystem::path file = given(path, "the path");
    return new foveal_result(
        foveal::Answer{{file}, given(pipeline, "the pipeline")->pipeline.run(file)});
  });
}

foveal_status foveal_pipeline_finish(foveal_pipeline* pipeline, foveal_result** result) {
  return created(result, [&] {
    return new foveal_result(given(pipeline, "the pipeline")->pipeline.finish());
  });
}

void foveal_pipeline_free(foveal_pipeline* pipeline) { delete pipeline; }
