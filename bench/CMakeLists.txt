find_package(OpenCV 5 REQUIRED COMPONENTS core imgproc dnn)

add_executable(foveal_bench backends.cc c_api.cc cascade.cc contest.cc filters.cc jpeg.cc letterbox.cc
                            main.cc pipeline.cc peak.cc pixels.cc warps.cc)
set_source_files_properties(peak.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
target_include_directories(foveal_bench SYSTEM PRIVATE "${ONNXRUNTIME_INCLUDE_DIR}")
target_link_libraries(foveal_bench PRIVATE foveal_api ${OpenCV_LIBS})
# The C API's own sources, so that both contenders call one copy of the library.
get_target_property(c_sources foveal_c SOURCES)
list(FILTER c_sources EXCLUDE REGEX core/)
list(TRANSFORM c_sources PREPEND ../src/c_api/)
target_sources(foveal_bench PRIVATE ${c_sources})

add_library(letterbox_loop MODULE letterbox_loop.cc)
target_link_libraries(letterbox_loop PRIVATE foveal::foveal)

if(NOT TARGET executorch_wheel)
  message(FATAL_ERROR "The benchmarks need FOVEAL_EXECUTORCH_DIR")
endif()
target_sources(foveal_bench PRIVATE executorch.cc)
target_link_libraries(foveal_bench PRIVATE executorch_wheel)
foveal_join_sources(foveal_bench)

# cuda/ is a project of its own. This is never built, and tells clang-tidy how to read it.
add_library(cuda_bench_linted OBJECT EXCLUDE_FROM_ALL cuda/checks.cc cuda/main.cc cuda/timing.cc)
target_compile_definitions(cuda_bench_linted PRIVATE FOVEAL_BENCH_DIR="")
target_link_libraries(cuda_bench_linted PRIVATE foveal_ops)
foveal_join_sources(cuda_bench_linted)
