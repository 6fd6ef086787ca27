# Only the headers: the library is loaded on demand.
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

# The driver compiles the kernels from one text, which the library carries.
set(text "")
foreach(name IN ITEMS dialect jobs samples frames fused colors warp filters list all)
  set(header "${CMAKE_CURRENT_SOURCE_DIR}/../device/kernels/${name}.h")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(READ "${header}" part)
  string(REGEX REPLACE "#(include|pragma once)[^\n]*" "" part "${part}")
  string(APPEND text "#line 1 \"${name}.h\"\n${part}")
endforeach()
file(CONFIGURE OUTPUT kernel_source.h @ONLY CONTENT [[
#pragma once
#include <string_view>
inline constexpr std::string_view kKernelSource = R"cl(@text@)cl";
]])

target_sources(foveal_ops PRIVATE api.cc program.cc queue.cc)
target_include_directories(foveal_ops SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(foveal_ops SYSTEM PUBLIC "${OPENCL_INCLUDE_DIR}")
