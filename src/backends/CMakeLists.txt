find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(backends SOURCES backend.cc compiled.cc model_cache.cc run_keys.cc stream_capture.cc
             USES graph ops recipe LINKS ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json)

# Each folder with a CMakeLists.txt is a backend, and adds its sources to the layer.
file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
  string(APPEND backends "BACKEND(${folder})")
endforeach()
set_source_files_properties(backend.cc PROPERTIES COMPILE_DEFINITIONS "FOVEAL_BACKENDS=${backends}")
foveal_keep_small(foveal_backends -Os)
