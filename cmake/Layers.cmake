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

# foveal_join_sources(TARGET [BY_FOLDER])
#
# With FOVEAL_UNITY, compiles the target as one file, or each of its folders, since most of a small
# file's time goes to the standard headers. Highway's files include themselves, and stay apart. The
# folders' json.cc files go together, to share nlohmann/json's templates.
function(foveal_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FOVEAL_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(home ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${home}")
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(NOT ARGN STREQUAL "BY_FOLDER")
      set(group all)
    elseif(source MATCHES "/json\\.cc$")
      set(group json)
    endif()
    file(STRINGS "${source}" highway REGEX "hwy/|dispatch\\.h")
    if(NOT highway)
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# foveal_keep_small(TARGET LEVEL [folder...])
#
# For code that moves no pixels, where -O3 would only add to the packages' size. A frame's path
# gets -O2, and what runs at load or only calls a runtime gets -Os. With folders, it is for their
# joined files alone.
function(foveal_keep_small target level)
  foreach(folder IN LISTS ARGN)
    set(joined "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${folder}_cxx.cxx")
    set_property(SOURCE "${joined}" PROPERTY COMPILE_OPTIONS "$<$<CONFIG:Release>:${level}>")
  endforeach()
  if(NOT ARGN)
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:${level}>")
  endif()
endfunction()
