cmake_minimum_required(VERSION 3.22)
project(foveal VERSION 0.1.0 LANGUAGES CXX)

option(FOVEAL_TESTS "Build the tests and the examples" OFF)
option(FOVEAL_PYTHON "Build the Python module, which needs nanobind" OFF)
option(FOVEAL_BENCHMARKS "Build the benchmarks, which need OpenCV 5" OFF)
option(FOVEAL_WERROR "Treat compiler warnings as errors" OFF)
option(FOVEAL_UNITY "Compile many files as one, which halves a first build" ON)
option(FOVEAL_OPS_ONLY "Build only the operators and the preprocessor, which need just Highway, fmt and OpenCL's headers" OFF)
set(FOVEAL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(FOVEAL_SANITIZE_THREADS "Build the layers that share state with ThreadSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(cmake/CompilerOptions.cmake)
include(cmake/Layers.cmake)
include(cmake/SdkChecks.cmake)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)

add_subdirectory(src/core)
add_subdirectory(src/ops)
add_dependencies(foveal_core sdk_checks)
foveal_join_sources(foveal_core)
foveal_join_sources(foveal_ops BY_FOLDER)
if(NOT FOVEAL_OPS_ONLY)
  foreach(layer IN ITEMS io graph recipe backends bank results tasks pipeline line engine sources
                         sinks api
                         sensors bringup station serve cli)
    add_subdirectory(src/${layer})
    foveal_join_sources(foveal_${layer})
  endforeach()
  # As one file, a change to any tool would take minutes.
  foveal_join_sources(foveal_bringup BY_FOLDER)
  # So that a program with no station links no camera and no field bus.
  foveal_join_sources(foveal_sources BY_FOLDER)
  foveal_join_sources(foveal_sinks BY_FOLDER)
endif()

if(FOVEAL_SANITIZE_THREADS)
  # The other layers work on one thread's own data, and can be those of a normal build.
  foreach(layer IN ITEMS core pipeline line engine sources sinks api sensors bringup station
                         serve cli)
    target_compile_options(foveal_${layer} PRIVATE -fsanitize=thread -Og -g1)
  endforeach()
  target_compile_options(foveal_engine INTERFACE -fsanitize=thread -g1)
  target_link_options(foveal_core INTERFACE -fsanitize=thread)
endif()

if(FOVEAL_OPS_ONLY)
  add_library(foveal::foveal ALIAS foveal_ops)
else()
  include(cmake/Library.cmake)
  add_subdirectory(src/c_api)
endif()
if(FOVEAL_PYTHON)
  add_subdirectory(python)
endif()
if(FOVEAL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FOVEAL_BENCHMARKS)
  add_subdirectory(bench)
endif()
