target_sources(foveal_backends PRIVATE delegate_cache.cc delegates.cc interpreted.cc model.cc
                                       runtime.cc)

set(FOVEAL_CHECK_TFLITE_SDK "" CACHE PATH "Check c_api.h against TensorFlow Lite's headers in this folder")
if(FOVEAL_CHECK_TFLITE_SDK)
  set_property(SOURCE runtime.cc TARGET_DIRECTORY foveal_backends PROPERTY COMPILE_OPTIONS
    "-isystem${FOVEAL_CHECK_TFLITE_SDK}" "-include${CMAKE_CURRENT_SOURCE_DIR}/sdk_check.h")
endif()
