find_package(nlohmann_json 3.11 REQUIRED)
find_package(yaml-cpp 0.8 REQUIRED)
find_package(ZLIB REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/table.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

foveal_layer(graph SOURCES appended_zip.cc compiled_model.cc endings.cc model_digest.cc
                           model_format.cc onnx.cc onnx_builder.cc onnx_cut.cc onnx_document.cc
                           onnx_weights.cc openvino_ir.cc tflite.cc
             USES io LINKS ZLIB::ZLIB nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
target_include_directories(foveal_graph SYSTEM PRIVATE "${FLATBUFFERS_INCLUDE_DIR}"
                                                       "${XXHASH_INCLUDE_DIR}")
# Otherwise its headers need its library, to parse numbers in a locale that we never ask for.
target_compile_definitions(foveal_graph PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
# At -Og, GCC cannot inline what xxHash would force it to.
target_compile_definitions(foveal_graph PRIVATE $<$<CONFIG:Debug>:XXH_NO_INLINE_HINTS=1>)
foveal_keep_small(foveal_graph -Os)
