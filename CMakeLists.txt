cmake_minimum_required(VERSION 3.22)
project(foveal VERSION 0.1.0 LANGUAGES CXX)

option(FOVEAL_TESTS "Build the tests and the examples" OFF)
option(FOVEAL_BENCHMARKS "Build the benchmarks, which need OpenCV 5" OFF)
option(FOVEAL_WERROR "Treat compiler warnings as errors" OFF)
option(FOVEAL_OPS_ONLY "Build only the operators and the preprocessor, which need just Highway and fmt" OFF)
set(FOVEAL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(cmake/CompilerOptions.cmake)
include(cmake/Layers.cmake)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)

add_subdirectory(src/core)
add_subdirectory(src/ops)
if(NOT FOVEAL_OPS_ONLY)
  foreach(layer IN ITEMS io graph backends decode pipeline engine bringup cli)
    add_subdirectory(src/${layer})
  endforeach()
endif()

# What a program links to use the headers in include/foveal/.
add_library(foveal INTERFACE)
add_library(foveal::foveal ALIAS foveal)
target_include_directories(foveal INTERFACE include)
target_compile_features(foveal INTERFACE cxx_std_20)
target_link_libraries(foveal INTERFACE $<LINK_ONLY:foveal_$<IF:$<BOOL:${FOVEAL_OPS_ONLY}>,ops,pipeline>>)

if(FOVEAL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(FOVEAL_BENCHMARKS)
  add_subdirectory(bench)
endif()
