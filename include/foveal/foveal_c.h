/* Foveal for C99, and for any language that can call it. Link libfoveal_c.
 *
 * Its ABI is stable: later releases only add functions, constants, and members at a struct's end.
 * Zero a struct, and set its `struct_size` to its sizeof. Texts are UTF-8.
 *
 * A function that can fail returns a status, and leaves its message in foveal_last_error(). It then
 * sets any handle that it was to make to NULL. Each `_free` takes NULL too. */

#ifndef FOVEAL_FOVEAL_C_H
#define FOVEAL_FOVEAL_C_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */

typedef int32_t foveal_status;
enum {
  FOVEAL_SUCCESS = 0,
  FOVEAL_BAD_ARGUMENT = 1,
  FOVEAL_BAD_RECIPE = 2,
  FOVEAL_BAD_IMAGE = 3,
  FOVEAL_BAD_MODEL = 4,
  FOVEAL_BAD_FILE = 5,
  FOVEAL_RUNTIME_MISSING = 6,
  FOVEAL_DEVICE_MISSING = 7,
  FOVEAL_RUNTIME_FAILED = 8,
  FOVEAL_BUSY = 9,
  FOVEAL_DROPPED = 10,
  FOVEAL_TIMEOUT = 11
};

/* Of this thread's latest failure. It is valid until the next one, and never NULL. */
const char* foveal_last_error(void);
/* Such as "0.1.0". */
const char* foveal_version(void);

/* Recipes. One thread at a time may change one. */

typedef struct foveal_recipe foveal_recipe;

/* From a TOML file or a bare model. */
foveal_status foveal_recipe_load(const char* path, foveal_recipe** recipe);
foveal_status foveal_recipe_parse(const char* toml, foveal_recipe** recipe);
/* As `--set key=value` does. */
foveal_status foveal_recipe_set(foveal_recipe* recipe, const char* key, const char* value);
void foveal_recipe_free(foveal_recipe* recipe);

/* Frames. */

/* None is 0, so that a format which was forgotten is an error. */
enum {
  FOVEAL_RGB = 1,
  FOVEAL_BGR = 2,
  FOVEAL_RGBA = 3,
  FOVEAL_BGRA = 4,
  FOVEAL_GRAY = 5,
  FOVEAL_NV12 = 6,
  FOVEAL_NV21 = 7,
  FOVEAL_I420 = 8,
  FOVEAL_YUYV = 9,
  FOVEAL_UYVY = 10,
  FOVEAL_BAYER_RGGB = 11,
  FOVEAL_BAYER_BGGR = 12,
  FOVEAL_BAYER_GRBG = 13,
  FOVEAL_BAYER_GBRG = 14
};

enum { FOVEAL_BT709 = 1, FOVEAL_FULL_RANGE = 2, FOVEAL_CUDA_MEMORY = 4 };

/* Pixels that the caller owns. They are read where they lie. */
typedef struct foveal_frame {
  size_t struct_size;
  int32_t format;
  int32_t width;
  int32_t height;
  /* 0 or 8 for bytes; from 9 to 16 for uint16_t samples of which so many low bits are in use. */
  int32_t bits;
  /* Without these, YUV is BT.601 of limited range, and the memory is the host's. */
  uint64_t flags;
  /* As many as the format has. */
  const void* planes[3];
  /* Bytes from one row to the next; 0 for rows with no gap. */
  ptrdiff_t strides[3];
} foveal_frame;

/* Results. What their functions return is valid for as long as the result is. Any thread may ask.
 */

typedef struct foveal_result foveal_result;

/* An engine's result may be a failure. This returns its status, and sets foveal_last_error(). */
foveal_status foveal_result_status(const foveal_result* result);
/* 1 only if the frame ran and passed the recipe's rules. It is 0 for NULL, and for a recipe with
 * [track], whose verdicts are its parts'. */
int32_t foveal_result_is_ok(const foveal_result* result);
/* Why it is NG; NULL after the last reason. */
const char* foveal_result_reason(const foveal_result* result, size_t index);
/* A line of `foveal run --json`, without its line end. */
foveal_status foveal_result_json(const foveal_result* result, const char** json);
void foveal_result_free(foveal_result* result);

enum {
  FOVEAL_TEXT = 1,
  FOVEAL_F32 = 2,
  FOVEAL_F16 = 3,
  FOVEAL_U8 = 4,
  FOVEAL_I8 = 5,
  FOVEAL_U16 = 6,
  FOVEAL_I16 = 7,
  FOVEAL_I32 = 8,
  FOVEAL_I64 = 9,
  FOVEAL_F64 = 10,
  FOVEAL_BOOL = 11
};

/* One dense array of a result, such as "boxes", "scores", "classes" or "labels". */
typedef struct foveal_column {
  size_t struct_size;
  const char* name;
  int32_t type;
  int32_t rank;
  const int64_t* shape;
  /* For FOVEAL_TEXT, an array of `const char*`. */
  const void* data;
} foveal_column;

/* The names of its columns in turn; NULL after the last. */
const char* foveal_result_column_name(const foveal_result* result, size_t index);
foveal_status foveal_result_column(const foveal_result* result, const char* name,
                                   foveal_column* column);
/* One row of a column whose rows differ in length, as those of "polygon" do. That column's own data
 * is NULL. */
foveal_status foveal_result_row(const foveal_result* result, const char* name, size_t row,
                                foveal_column* column);

/* A pipeline runs a frame on the caller's thread. Any number of threads may share it. */

typedef struct foveal_pipeline foveal_pipeline;

foveal_status foveal_pipeline_new(const foveal_recipe* recipe, foveal_pipeline** pipeline);
/* The frame is not used after the call. */
foveal_status foveal_pipeline_run(foveal_pipeline* pipeline, const foveal_frame* frame,
                                  foveal_result** result);
foveal_status foveal_pipeline_run_file(foveal_pipeline* pipeline, const char* path,
                                       foveal_result** result);
/* With [track], ends the source. The result's JSON has the parts that were still in view. */
foveal_status foveal_pipeline_finish(foveal_pipeline* pipeline, foveal_result** result);
void foveal_pipeline_free(foveal_pipeline* pipeline);

/* An engine has a queue, batches, deadlines and failover. Any number of threads may share it. */

typedef struct foveal_engine foveal_engine;

typedef struct foveal_request {
  size_t struct_size;
  /* One of these two. */
  const foveal_frame* frame;
  const char* path;
  /* Called once for a request that was accepted, on any thread. It must free the result, and must
   * not drain, finish or free the engine. If memory has run out, the result is NULL. */
  void (*on_result)(void* user, foveal_result* result);
  /* Called once for a request that was accepted, when its pixels are the caller's again. After a
   * timeout that may be later than its result. A request with a frame needs it. */
  void (*on_release)(void* user);
  void* user;
  /* Requests with the same name here are answered in order, and are one source for [track]. */
  const char* sequence;
  /* 0 leaves it to the recipe. */
  double deadline_ms;
} foveal_request;

enum { FOVEAL_HEALTH_OK = 1, FOVEAL_HEALTH_DEGRADED = 2, FOVEAL_HEALTH_DOWN = 3 };

foveal_status foveal_engine_new(const foveal_recipe* recipe, foveal_engine** engine);
/* If it fails, as with FOVEAL_BUSY, neither callback is called. */
foveal_status foveal_engine_submit(foveal_engine* engine, const foveal_request* request);
/* Waits until no request is unanswered. */
foveal_status foveal_engine_drain(foveal_engine* engine);
/* As foveal_pipeline_finish, for one sequence. NULL is that of the requests which name none. */
foveal_status foveal_engine_finish(foveal_engine* engine, const char* sequence,
                                   foveal_result** result);
/* NULL is down. */
int32_t foveal_engine_health(const foveal_engine* engine);
/* It first answers all that it has accepted. */
void foveal_engine_free(foveal_engine* engine);

/* NOLINTEND(modernize-*,readability-identifier-naming) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
