target_sources(foveal_backends PRIVATE model.cc runtime.cc)

set(FOVEAL_EXECUTORCH_DIR "" CACHE PATH
    "Build the ExecuTorch module against this folder of its wheel, site-packages/executorch")
if(NOT FOVEAL_EXECUTORCH_DIR)
  return()
endif()
set(wheel "${FOVEAL_EXECUTORCH_DIR}")
if(NOT EXISTS "${wheel}/lib/libexecutorch.so")
  message(FATAL_ERROR "FOVEAL_EXECUTORCH_DIR: ${wheel} is not ExecuTorch 1.5 or later")
endif()
file(STRINGS "${wheel}/version.py" version REGEX "^__version__")
string(REGEX MATCH "[0-9]+\\.[0-9]+" release "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${wheel}/version.py")

# For programs that call ExecuTorch. The wheel's own CMake package would add its path to them.
add_library(executorch_wheel INTERFACE)
target_include_directories(executorch_wheel SYSTEM INTERFACE
  "${wheel}/include" "${wheel}/include/executorch/runtime/core/portable_type/c10")
target_compile_definitions(executorch_wheel INTERFACE
  C10_USING_CUSTOM_GENERATED_MACROS ET_EVENT_TRACER_ENABLED)
target_link_libraries(executorch_wheel INTERFACE
  "${wheel}/lib/libexecutorch.so" "${wheel}/lib/libexecutorch_threadpool.so")

# The backend loads those libraries first, so the module needs no path to them.
add_library(foveal_executorch MODULE module.cc)
target_include_directories(foveal_executorch PRIVATE
  "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(foveal_executorch PRIVATE executorch_wheel)
set_target_properties(foveal_executorch PROPERTIES
  OUTPUT_NAME foveal_executorch_${release}
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${FOVEAL_PRIVATE_DIR}"
  SKIP_BUILD_RPATH ON
  INSTALL_RPATH "")
add_dependencies(foveal_backends foveal_executorch)
install(TARGETS foveal_executorch DESTINATION ${FOVEAL_PRIVATE_DIR} COMPONENT modules)
