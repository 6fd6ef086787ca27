# Only the headers: the library is loaded when a model needs it.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)

target_sources(foveal_backends PRIVATE built_ins.cc caches.cc cuda.cc cuda_session.cc model.cc
                                       placement.cc plugins.cc profiler.cc providers.cc qnn.cc
                                       runtime.cc session.cc tensorrt.cc)
target_include_directories(foveal_backends SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
