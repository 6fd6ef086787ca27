add_custom_target(sdk_checks)

# foveal_check_sdk(NAME HEADER [FOLDER...])
#
# Makes the option FOVEAL_CHECK_<NAME>_SDK. Where that names a folder with HEADER, the build fails
# unless the caller's sdk_check.cc agrees with it. The FOLDERs have the headers that it includes.
function(foveal_check_sdk name header)
  string(TOUPPER FOVEAL_CHECK_${name}_SDK option)
  set(${option} "" CACHE PATH "Check our declarations against the ${header} in this folder")
  if(NOT ${option})
    return()
  endif()
  find_path(sdk ${header} PATHS "${${option}}" PATH_SUFFIXES include
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT sdk)
    message(FATAL_ERROR "${option}: there is no ${header} in ${${option}} or its include/")
  endif()
  add_library(${name}_sdk_check OBJECT sdk_check.cc)
  target_include_directories(${name}_sdk_check
    PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(${name}_sdk_check SYSTEM PRIVATE "${sdk}" ${ARGN})
  target_link_libraries(${name}_sdk_check PRIVATE fmt::fmt)
  add_dependencies(sdk_checks ${name}_sdk_check)
endfunction()
