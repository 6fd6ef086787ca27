/* Uses the C API well and badly: calls RECIPE IMAGE. It stops at the first surprise. */

#include <foveal/foveal_c.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                               \
  if (!(condition)) {                                                                   \
    printf("line %d: %s; last error: %s\n", __LINE__, #condition, foveal_last_error()); \
    exit(1);                                                                            \
  }
#define REFUSED(call, words) \
  EXPECT((call) == FOVEAL_BAD_ARGUMENT && strstr(foveal_last_error(), words))

enum { kSide = 64, kRequests = 20 };

static unsigned char pixels[kSide * kSide];
static const foveal_frame kFrame = {sizeof kFrame, FOVEAL_GRAY, kSide, kSide, .planes = {pixels}};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int answered, released;
static foveal_status statuses[kRequests];

static void note_result(void* user, foveal_result* result) {
  pthread_mutex_lock(&mutex);
  EXPECT(user == &statuses[answered++]);
  *(foveal_status*)user = foveal_result_status(result);
  EXPECT(!foveal_result_status(result) ||
         (!foveal_result_is_ok(result) && foveal_result_reason(result, 0)));
  pthread_mutex_unlock(&mutex);
  foveal_result_free(result);
}

static void note_release(void* user) {
  pthread_mutex_lock(&mutex);
  released += user != NULL;
  pthread_mutex_unlock(&mutex);
}

static void pass_null(foveal_recipe* recipe, foveal_pipeline* pipeline, foveal_engine* engine) {
  foveal_recipe* none = recipe;
  foveal_result* result = NULL;
  foveal_column column = {sizeof column};
  const char* json = "";
  REFUSED(foveal_recipe_load(NULL, &none), "path is NULL");
  EXPECT(none == NULL);
  REFUSED(foveal_recipe_load("a.toml", NULL), "NULL");
  REFUSED(foveal_recipe_parse(NULL, &none), "NULL");
  REFUSED(foveal_recipe_set(NULL, "a", "b"), "NULL");
  REFUSED(foveal_recipe_set(recipe, NULL, "b"), "NULL");
  REFUSED(foveal_recipe_set(recipe, "a", NULL), "NULL");
  REFUSED(foveal_pipeline_new(recipe, NULL), "NULL");
  REFUSED(foveal_pipeline_run(NULL, &kFrame, &result), "NULL");
  REFUSED(foveal_pipeline_run(pipeline, NULL, &result), "NULL");
  REFUSED(foveal_pipeline_run(pipeline, &kFrame, NULL), "NULL");
  REFUSED(foveal_pipeline_run_file(pipeline, NULL, &result), "NULL");
  REFUSED(foveal_pipeline_finish(NULL, &result), "NULL");
  REFUSED(foveal_engine_submit(engine, NULL), "NULL");
  REFUSED(foveal_engine_drain(NULL), "NULL");
  REFUSED(foveal_engine_finish(NULL, NULL, &result), "NULL");
  REFUSED(foveal_result_status(NULL), "NULL");
  REFUSED(foveal_result_json(NULL, &json), "NULL");
  REFUSED(foveal_result_column(NULL, "boxes", &column), "NULL");
  REFUSED(foveal_result_row(NULL, "boxes", 0, &column), "NULL");
  REFUSED(foveal_pipeline_new(NULL, &pipeline), "NULL");
  REFUSED(foveal_engine_new(NULL, &engine), "NULL");
  EXPECT(!foveal_result_is_ok(NULL) && !foveal_result_reason(NULL, 0) && !json);
  EXPECT(!foveal_result_column_name(NULL, 0) && foveal_engine_health(NULL) == FOVEAL_HEALTH_DOWN);
  foveal_recipe_free(NULL);
  foveal_pipeline_free(NULL);
  foveal_engine_free(NULL);
  foveal_result_free(NULL);
}

static void pass_wrong_frames(foveal_pipeline* pipeline) {
  foveal_result* result = NULL;
  size_t* only_its_size = calloc(1, sizeof *only_its_size);
  *only_its_size = sizeof *only_its_size;
  REFUSED(foveal_pipeline_run(pipeline, (void*)only_its_size, &result), "struct_size of 8");
  free(only_its_size);

  struct {
    foveal_frame frame;
    size_t of_a_later_release;
  } longer = {kFrame, 0};
  longer.frame.struct_size = sizeof longer;
  EXPECT(!foveal_pipeline_run(pipeline, &longer.frame, &result));
  foveal_result_free(result);
  longer.of_a_later_release = 1;
  REFUSED(foveal_pipeline_run(pipeline, &longer.frame, &result), "this release");

#define WRONG(member, value, words)                                 \
  {                                                                 \
    foveal_frame frame = kFrame;                                    \
    frame.member = value;                                           \
    REFUSED(foveal_pipeline_run(pipeline, &frame, &result), words); \
  }
  WRONG(format, 0, "format");
  WRONG(format, FOVEAL_NV12, "planes");
  WRONG(width, -4, "-4");
  WRONG(bits, 17, "bits");
  WRONG(flags, 64, "flag");
  WRONG(planes[0], NULL, "planes");
  WRONG(strides[0], kSide - 1, "stride");
}

static void read_columns(foveal_pipeline* pipeline, const char* image) {
  foveal_result* result = NULL;
  foveal_column column = {sizeof column - 1};
  EXPECT(foveal_pipeline_run_file(pipeline, "absent.png", &result) == FOVEAL_BAD_IMAGE && !result);
  EXPECT(!foveal_pipeline_run_file(pipeline, image, &result) && !foveal_result_status(result));
  EXPECT(!foveal_result_is_ok(result) && strstr(foveal_result_reason(result, 0), "found"));
  EXPECT(!foveal_result_reason(result, 99));
  REFUSED(foveal_result_column(result, "boxes", &column), "struct_size");
  column.struct_size = sizeof column;
  REFUSED(foveal_result_column(result, "box", &column), " boxes");
  REFUSED(foveal_result_column(result, NULL, &column), "NULL");
  REFUSED(foveal_result_column(result, "boxes", NULL), "NULL");
  REFUSED(foveal_result_row(result, "boxes", 0, &column), "one array");
  size_t count = 0;
  for (const char* name; (name = foveal_result_column_name(result, count)); ++count) {
    EXPECT(!foveal_result_column(result, name, &column) && column.shape[0] > 0 && column.data);
  }
  EXPECT(count >= 4);
  foveal_result_free(result);
}

static void use_engine(foveal_engine* engine) {
  foveal_request request = {sizeof request, .on_result = note_result, .sequence = "top"};
  REFUSED(foveal_engine_submit(engine, &request), "a frame or a path");
  request.frame = &kFrame;
  REFUSED(foveal_engine_submit(engine, &request), "on_release");
  request.on_release = note_release;
  request.user = statuses;
  REFUSED(foveal_engine_submit(NULL, &request), "NULL");
  request.deadline_ms = -1;
  REFUSED(foveal_engine_submit(engine, &request), "deadline_ms");
  for (int i = 0; i < kRequests; ++i) {
    request.frame = i == 3 ? NULL : &kFrame;
    request.path = i == 3 ? "absent.png" : NULL;
    request.deadline_ms = i == 5 ? 1e-6 : 0;
    request.user = &statuses[i];
    EXPECT(!foveal_engine_submit(engine, &request));
  }
  EXPECT(!foveal_engine_drain(engine) && answered == kRequests);
  for (int i = 0; i < kRequests; ++i) {
    EXPECT(i == 5 ? statuses[i] >= FOVEAL_BUSY : statuses[i] == (i == 3 ? FOVEAL_BAD_IMAGE : 0));
  }
  EXPECT(foveal_engine_health(engine) == FOVEAL_HEALTH_OK);
}

int main(int argc, char** argv) {
  foveal_recipe* recipe = NULL;
  foveal_pipeline* pipeline = NULL;
  foveal_engine* engine = NULL;
  EXPECT(argc == 3 && *foveal_last_error() == '\0');
  EXPECT(foveal_recipe_parse("[model", &recipe) == FOVEAL_BAD_RECIPE);
  EXPECT(!foveal_recipe_load(argv[1], &recipe) && !foveal_recipe_set(recipe, "verdict", "true"));
  EXPECT(foveal_recipe_set(recipe, "decode.scor", "1") == FOVEAL_BAD_RECIPE);
  EXPECT(!foveal_pipeline_new(recipe, &pipeline) && !foveal_engine_new(recipe, &engine));
  pass_null(recipe, pipeline, engine);
  foveal_recipe_free(recipe);
  pass_wrong_frames(pipeline);
  read_columns(pipeline, argv[2]);
  foveal_pipeline_free(pipeline);
  use_engine(engine);
  foveal_engine_free(engine);
  EXPECT(released == kRequests);
  return puts(foveal_version()) < 0;
}
