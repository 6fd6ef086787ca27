find_package(nlohmann_json 3.11 REQUIRED)

# Each file of fields/ is a field.
file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" fields/*.cc)
foreach(file IN LISTS files)
  cmake_path(GET file STEM field)
  string(APPEND fields "FIELD(${field})")
endforeach()

foveal_layer(results
  SOURCES agreement.cc attribute.cc blobs.cc columns.cc detections.cc difference.cc drawing.cc
          field.cc json.cc mask_painter.cc parts.cc tile_boxes.cc tile_grid.cc ${files}
  USES io ops
  LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(foveal_results PRIVATE "FOVEAL_FIELDS=${fields}")
