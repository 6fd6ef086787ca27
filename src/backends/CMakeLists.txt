# Only the headers: the library is loaded when a model needs it.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

foveal_layer(backends
  SOURCES backend.cc shared_library.cc
          onnxruntime/model.cc onnxruntime/runtime.cc onnxruntime/session.cc
  USES core
  LINKS ${CMAKE_DL_LIBS})
target_include_directories(foveal_backends SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
