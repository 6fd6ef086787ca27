find_package(ZLIB REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/table.h REQUIRED)

foveal_layer(graph SOURCES appended_zip.cc compiled_model.cc model_format.cc tflite.cc
             USES io LINKS ZLIB::ZLIB)
target_include_directories(foveal_graph SYSTEM PRIVATE "${FLATBUFFERS_INCLUDE_DIR}")
