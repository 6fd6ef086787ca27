# Nothing links CUDA: nvcc only makes a fatbin of the device kernels, which the driver loads.

option(FOVEAL_CUDA "Build the CUDA kernels if nvcc is found" ON)
set(usual_architectures 75 80 90 100 120)
if(DEFINED ENV{FOVEAL_CUDA_ARCHITECTURES})
  set(usual_architectures "$ENV{FOVEAL_CUDA_ARCHITECTURES}")
endif()
set(FOVEAL_CUDA_ARCHITECTURES "${usual_architectures}" CACHE STRING
    "The GPUs to compile for, oldest first; any later one compiles the PTX when it starts")

# Sets `result` to the flags for those of the architectures that this nvcc knows, and `oldest`.
function(foveal_nvcc_flags result oldest)
  execute_process(COMMAND "${FOVEAL_NVCC}" --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  set(codes "")
  foreach(number IN LISTS FOVEAL_CUDA_ARCHITECTURES)
    if(known MATCHES "sm_${number}\n")
      list(APPEND codes sm_${number})
    else()
      message(STATUS "${FOVEAL_NVCC} does not know sm_${number}, which is left out")
    endif()
  endforeach()
  string(REGEX MATCH "[0-9]+" first "${codes}")
  list(JOIN codes "," codes)
  # All are assembled from one PTX. A fused multiply-add would change pixels.
  set(${result} -x cu -std=c++17 -fmad=false -arch=compute_${first} -code=${codes},compute_${first}
                -ccbin "${CMAKE_CXX_COMPILER}" PARENT_SCOPE)
  set(${oldest} ${first} PARENT_SCOPE)
endfunction()

# A toolkit that refuses the C++ compiler must not stop the build of all else.
function(foveal_try_nvcc)
  if(FOVEAL_NVCC_WORKS_WITH STREQUAL "${FOVEAL_NVCC};${ARGN}")
    return()
  endif()
  set(empty "${CMAKE_CURRENT_BINARY_DIR}/empty.cu")
  file(TOUCH "${empty}")
  execute_process(COMMAND "${FOVEAL_NVCC}" ${ARGN} -fatbin "${empty}" -o "${empty}.fatbin"
                  RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(status EQUAL 0)
    set(FOVEAL_NVCC_WORKS_WITH "${FOVEAL_NVCC};${ARGN}" CACHE INTERNAL "")
  else()
    unset(FOVEAL_NVCC_WORKS_WITH CACHE)
    message(WARNING "There will be no CUDA kernels, since ${FOVEAL_NVCC} fails: ${complaint}")
  endif()
endfunction()

# foveal_embed_cuda_kernels(TARGET)
#
# Adds src/ops/cuda/fatbin.cc, which has the kernels if there is a toolkit. Then ptxas's report on
# them is cuda/resources.txt in the build folder, and there is a target cuda_kernels.
function(foveal_embed_cuda_kernels target)
  cmake_path(SET sources NORMALIZE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../src")
  set(embedder "${sources}/ops/cuda/fatbin.cc")
  target_sources(${target} PRIVATE "${embedder}")
  set_source_files_properties("${embedder}" TARGET_DIRECTORY ${target}
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(folder "${PROJECT_BINARY_DIR}/cuda")
  if(FOVEAL_CUDA)
    find_program(FOVEAL_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
  endif()
  if(FOVEAL_CUDA AND FOVEAL_NVCC)
    foveal_nvcc_flags(flags oldest)
    foveal_try_nvcc(${flags})
  endif()
  if(NOT (FOVEAL_CUDA AND FOVEAL_NVCC AND FOVEAL_NVCC_WORKS_WITH))
    file(REMOVE_RECURSE "${folder}")
    return()
  endif()

  set(fatbin "${folder}/kernels.fatbin")
  file(MAKE_DIRECTORY "${folder}")
  file(GLOB kernels CONFIGURE_DEPENDS "${sources}/ops/device/kernels/*.h")
  add_custom_command(OUTPUT "${fatbin}" DEPENDS ${kernels} WORKING_DIRECTORY "${folder}"
    COMMAND sh -c [["$@" 2>resources.txt || (cat resources.txt && false)]] sh
            "${FOVEAL_NVCC}" ${flags} -fatbin --resource-usage "-I${sources}"
            "${sources}/ops/device/kernels/all.h" -o "${fatbin}"
    COMMENT "Compiling the CUDA kernels" VERBATIM)
  add_custom_target(cuda_kernels DEPENDS "${fatbin}")
  add_dependencies(${target} cuda_kernels)

  execute_process(COMMAND "${FOVEAL_NVCC}" --version OUTPUT_VARIABLE about)
  string(REGEX MATCH "release ([0-9]+)\\.([0-9]+)" about "${about}")
  math(EXPR version "${CMAKE_MATCH_1} * 1000 + ${CMAKE_MATCH_2} * 10")
  set_property(SOURCE "${embedder}" TARGET_DIRECTORY ${target} PROPERTY COMPILE_DEFINITIONS
    FOVEAL_FATBIN="${fatbin}" FOVEAL_FATBIN_VERSION=${version} FOVEAL_FATBIN_CAPABILITY=${oldest})
  set_property(SOURCE "${embedder}" TARGET_DIRECTORY ${target} PROPERTY OBJECT_DEPENDS "${fatbin}")
endfunction()
