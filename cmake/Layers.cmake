# foveal_layer(NAME SOURCES file... [USES layer...] [LINKS target...])
#
# Makes the library foveal_NAME from one folder of src/.
function(foveal_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES;LINKS")
  list(TRANSFORM layer_USES PREPEND foveal_)
  add_library(foveal_${name} STATIC ${layer_SOURCES})
  target_include_directories(foveal_${name}
    PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(foveal_${name} PUBLIC ${layer_USES} fmt::fmt PRIVATE ${layer_LINKS})
endfunction()

# foveal_export_only(TARGET pattern...)
#
# Hides all other symbols of a shared library. The standard library's templates would otherwise be
# visible whatever the compiler's flags.
function(foveal_export_only target)
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
endfunction()
