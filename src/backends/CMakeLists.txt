find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(backends SOURCES backend.cc compiled.cc model_cache.cc
             USES graph ops LINKS ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json)

# foveal_check_sdk(NAME HEADER) makes the option FOVEAL_CHECK_<NAME>_SDK. Where that names a folder
# with HEADER, the build fails unless the caller's sdk_check.cc agrees with it.
function(foveal_check_sdk name header)
  string(TOUPPER FOVEAL_CHECK_${name}_SDK option)
  set(${option} "" CACHE PATH "Check the ${name} backend against the ${header} in this folder")
  if(NOT ${option})
    return()
  endif()
  find_path(sdk ${header} PATHS "${${option}}" PATH_SUFFIXES include
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT sdk)
    message(FATAL_ERROR "${option}: there is no ${header} in ${${option}} or its include/")
  endif()
  add_library(${name}_sdk_check OBJECT sdk_check.cc)
  target_include_directories(${name}_sdk_check SYSTEM PRIVATE "${sdk}")
  target_link_libraries(${name}_sdk_check PRIVATE foveal_core)
  add_dependencies(foveal_backends ${name}_sdk_check)
endfunction()

# Each folder with a CMakeLists.txt is a backend, and adds its sources to the layer.
file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
  string(APPEND backends "BACKEND(${folder})")
endforeach()
set_source_files_properties(backend.cc PROPERTIES COMPILE_DEFINITIONS "FOVEAL_BACKENDS=${backends}")
