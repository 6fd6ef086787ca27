add_library(ort_stand_in MODULE stand_in.cc stand_in_gpu.cc stand_in_tensorrt.cc)
target_include_directories(ort_stand_in SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(ort_stand_in PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(ort_stand_in PRIVATE -O0)
