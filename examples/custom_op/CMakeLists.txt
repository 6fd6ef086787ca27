find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

add_library(soft_threshold MODULE soft_threshold.cc)
target_include_directories(soft_threshold SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
