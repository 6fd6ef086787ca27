/* Prints what a detector finds in one image: detect RECIPE IMAGE */

#include <foveal/foveal_c.h>
#include <stdio.h>

static foveal_status print_detections(const foveal_result* result) {
  foveal_column labels = {.struct_size = sizeof labels};
  foveal_column scores = labels;
  foveal_column boxes = labels;
  foveal_status status = foveal_result_column(result, "labels", &labels);
  status = status ? status : foveal_result_column(result, "scores", &scores);
  status = status ? status : foveal_result_column(result, "boxes", &boxes);
  for (int64_t i = 0; status == FOVEAL_SUCCESS && i < boxes.shape[0]; ++i) {
    const float* box = (const float*)boxes.data + 4 * i;
    printf("%s %.3f at %.1f,%.1f\n", ((const char* const*)labels.data)[i],
           ((const float*)scores.data)[i], box[0], box[1]);
  }
  return status;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: detect RECIPE IMAGE\n", stderr);
    return 2;
  }
  foveal_recipe* recipe = NULL;
  foveal_pipeline* pipeline = NULL;
  foveal_result* result = NULL;
  const int has_failed =
      foveal_recipe_load(argv[1], &recipe) || foveal_pipeline_new(recipe, &pipeline) ||
      foveal_pipeline_run_file(pipeline, argv[2], &result) || print_detections(result);
  if (has_failed) {
    fprintf(stderr, "%s\n", foveal_last_error());
  }
  foveal_result_free(result);
  foveal_pipeline_free(pipeline);
  foveal_recipe_free(recipe);
  return has_failed;
}
