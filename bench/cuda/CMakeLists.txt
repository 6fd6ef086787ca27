# Checks and times the CUDA kernels. It needs only CMake, a C++20 compiler, nvcc and fmt's headers:
#
#   cmake -S bench/cuda -B build/cuda-bench && cmake --build build/cuda-bench -j
#   build/cuda-bench/bin/foveal_cuda_bench
#
# For a machine that has no fmt, `./dev test --cuda` leaves those in build/fmt, to take along.
cmake_minimum_required(VERSION 3.22)
project(foveal_cuda_bench LANGUAGES CXX)

cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
include("${root}/cmake/CompilerOptions.cmake")
include("${root}/cmake/CudaKernels.cmake")
find_package(Threads REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/format.h HINTS "${root}/build/fmt/include" REQUIRED)

set(shared
  bringup/selftest/kernel_cases.cc
  core/cgroup.cc core/cpus.cc core/device.cc core/error.cc core/formats.cc core/image.cc
  core/memory.cc core/memory_budget.cc core/own_files.cc core/shared_library.cc core/tensor.cc
  core/text.cc core/threads.cc
  ops/color_plan.cc ops/cpu/bands.cc ops/filter/weights.cc ops/fit.cc ops/geometry.cc
  ops/normalize.cc ops/plan.cc ops/reference.cc ops/reference_color.cc ops/resize_plan.cc
  ops/sample/projection.cc ops/table_arena.cc
  ops/cuda/driver.cc ops/cuda/kernels.cc ops/cuda/queue.cc ops/cuda/transfer.cc
  ops/device/filters.cc ops/device/fused.cc ops/device/host_queue.cc ops/device/operators.cc
  ops/device/preprocessor.cc ops/device/submission.cc)
list(TRANSFORM shared PREPEND "${root}/src/")

add_executable(foveal_cuda_bench ${shared} checks.cc main.cc timing.cc)
set_target_properties(foveal_cuda_bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(foveal_cuda_bench PRIVATE "${root}/include" "${root}/src")
target_include_directories(foveal_cuda_bench SYSTEM PRIVATE "${FMT_INCLUDE_DIR}")
target_compile_definitions(foveal_cuda_bench
  PRIVATE FMT_HEADER_ONLY FOVEAL_BENCH_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(foveal_cuda_bench PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(NOT CMAKE_BUILD_TYPE)
  target_compile_options(foveal_cuda_bench PRIVATE -O2)
endif()

foveal_embed_cuda_kernels(foveal_cuda_bench)
if(NOT TARGET cuda_kernels)
  message(FATAL_ERROR "This needs an nvcc that works; put it on the PATH, or set FOVEAL_NVCC")
endif()
