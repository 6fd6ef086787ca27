/* What libfoveal_c.so.1 has promised. It compiles and links only while all of that holds, so lines
 * are only ever added here. */

#include <foveal/foveal_c.h>

#define VALUE(name, value) _Static_assert(name == value, #name)
#define MEMBER(type, name, offset, size) \
  _Static_assert(offsetof(type, name) == offset && sizeof((type*)0)->name == size, #name)
#define FUNCTION(result, name, ...) result (*const needs_##name)(__VA_ARGS__) = name

VALUE(FOVEAL_SUCCESS, 0);
VALUE(FOVEAL_BAD_ARGUMENT, 1);
VALUE(FOVEAL_BAD_RECIPE, 2);
VALUE(FOVEAL_BAD_IMAGE, 3);
VALUE(FOVEAL_BAD_MODEL, 4);
VALUE(FOVEAL_BAD_FILE, 5);
VALUE(FOVEAL_RUNTIME_MISSING, 6);
VALUE(FOVEAL_DEVICE_MISSING, 7);
VALUE(FOVEAL_RUNTIME_FAILED, 8);
VALUE(FOVEAL_BUSY, 9);
VALUE(FOVEAL_DROPPED, 10);
VALUE(FOVEAL_TIMEOUT, 11);
VALUE(FOVEAL_RGB, 1);
VALUE(FOVEAL_BGR, 2);
VALUE(FOVEAL_RGBA, 3);
VALUE(FOVEAL_BGRA, 4);
VALUE(FOVEAL_GRAY, 5);
VALUE(FOVEAL_NV12, 6);
VALUE(FOVEAL_NV21, 7);
VALUE(FOVEAL_I420, 8);
VALUE(FOVEAL_YUYV, 9);
VALUE(FOVEAL_UYVY, 10);
VALUE(FOVEAL_BAYER_RGGB, 11);
VALUE(FOVEAL_BAYER_BGGR, 12);
VALUE(FOVEAL_BAYER_GRBG, 13);
VALUE(FOVEAL_BAYER_GBRG, 14);
VALUE(FOVEAL_BT709, 1);
VALUE(FOVEAL_FULL_RANGE, 2);
VALUE(FOVEAL_CUDA_MEMORY, 4);
VALUE(FOVEAL_TEXT, 1);
VALUE(FOVEAL_F32, 2);
VALUE(FOVEAL_F16, 3);
VALUE(FOVEAL_U8, 4);
VALUE(FOVEAL_I8, 5);
VALUE(FOVEAL_U16, 6);
VALUE(FOVEAL_I16, 7);
VALUE(FOVEAL_I32, 8);
VALUE(FOVEAL_I64, 9);
VALUE(FOVEAL_F64, 10);
VALUE(FOVEAL_BOOL, 11);
VALUE(FOVEAL_HEALTH_OK, 1);
VALUE(FOVEAL_HEALTH_DEGRADED, 2);
VALUE(FOVEAL_HEALTH_DOWN, 3);

MEMBER(foveal_frame, struct_size, 0, 8);
MEMBER(foveal_frame, format, 8, 4);
MEMBER(foveal_frame, width, 12, 4);
MEMBER(foveal_frame, height, 16, 4);
MEMBER(foveal_frame, bits, 20, 4);
MEMBER(foveal_frame, flags, 24, 8);
MEMBER(foveal_frame, planes, 32, 24);
MEMBER(foveal_frame, strides, 56, 24);
MEMBER(foveal_column, struct_size, 0, 8);
MEMBER(foveal_column, name, 8, 8);
MEMBER(foveal_column, type, 16, 4);
MEMBER(foveal_column, rank, 20, 4);
MEMBER(foveal_column, shape, 24, 8);
MEMBER(foveal_column, data, 32, 8);
MEMBER(foveal_request, struct_size, 0, 8);
MEMBER(foveal_request, frame, 8, 8);
MEMBER(foveal_request, path, 16, 8);
MEMBER(foveal_request, on_result, 24, 8);
MEMBER(foveal_request, on_release, 32, 8);
MEMBER(foveal_request, user, 40, 8);
MEMBER(foveal_request, sequence, 48, 8);
MEMBER(foveal_request, deadline_ms, 56, 8);

FUNCTION(const char*, foveal_last_error, void);
FUNCTION(const char*, foveal_version, void);
FUNCTION(int32_t, foveal_recipe_load, const char*, foveal_recipe**);
FUNCTION(int32_t, foveal_recipe_parse, const char*, foveal_recipe**);
FUNCTION(int32_t, foveal_recipe_set, foveal_recipe*, const char*, const char*);
FUNCTION(void, foveal_recipe_free, foveal_recipe*);
FUNCTION(int32_t, foveal_result_status, const foveal_result*);
FUNCTION(int32_t, foveal_result_is_ok, const foveal_result*);
FUNCTION(const char*, foveal_result_reason, const foveal_result*, size_t);
FUNCTION(int32_t, foveal_result_json, const foveal_result*, const char**);
FUNCTION(void, foveal_result_free, foveal_result*);
FUNCTION(const char*, foveal_result_column_name, const foveal_result*, size_t);
FUNCTION(int32_t, foveal_result_column, const foveal_result*, const char*, foveal_column*);
FUNCTION(int32_t, foveal_result_row, const foveal_result*, const char*, size_t, foveal_column*);
FUNCTION(int32_t, foveal_pipeline_new, const foveal_recipe*, foveal_pipeline**);
FUNCTION(int32_t, foveal_pipeline_run, foveal_pipeline*, const foveal_frame*, foveal_result**);
FUNCTION(int32_t, foveal_pipeline_run_file, foveal_pipeline*, const char*, foveal_result**);
FUNCTION(int32_t, foveal_pipeline_finish, foveal_pipeline*, foveal_result**);
FUNCTION(void, foveal_pipeline_free, foveal_pipeline*);
FUNCTION(int32_t, foveal_engine_new, const foveal_recipe*, foveal_engine**);
FUNCTION(int32_t, foveal_engine_submit, foveal_engine*, const foveal_request*);
FUNCTION(int32_t, foveal_engine_drain, foveal_engine*);
FUNCTION(int32_t, foveal_engine_finish, foveal_engine*, const char*, foveal_result**);
FUNCTION(int32_t, foveal_engine_health, const foveal_engine*);
FUNCTION(void, foveal_engine_free, foveal_engine*);

int main(void) { return 0; }
