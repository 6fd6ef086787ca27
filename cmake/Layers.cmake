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
