list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
find_package(FontHeaders REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG 1.6.32 REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(WebP REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(yaml-cpp 0.8 REQUIRED)
find_package(ZLIB REQUIRED)
# Not every distribution of it has a CMake package.
find_path(UTF8CPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

foveal_layer(io
  SOURCES
    address.cc codes/code_reader.cc
    codecs/bmp.cc codecs/codec.cc codecs/jpeg.cc codecs/jpeg_contents.cc
    codecs/jpeg_excerpt.cc codecs/png.cc codecs/png_contents.cc codecs/pnm.cc codecs/tiff.cc
    codecs/tiff_contents.cc codecs/tiff_file.cc codecs/webp.cc depth.cc draft.cc
    draw/canvas.cc draw/font.cc
    draw/bitmap_font.cc draw/glyph_cache.cc draw/system_fonts.cc
    file_types.cc files.cc folders.cc image_reader.cc joined_files.cc label_table.cc labels.cc
    labels_csv.cc labels_json.cc labels_yaml.cc lookahead.cc memory_file.cc npy.cc orientation.cc
    raw.cc read_image.cc unicode.cc video/medium.cc video/module.cc video/reader.cc
    video/video_reader.cc video/writer.cc write_image.cc
  USES core ops
  LINKS JPEG::JPEG PNG::PNG TIFF::TIFF WebP::webpdemux ZLIB::ZLIB nlohmann_json::nlohmann_json
        yaml-cpp::yaml-cpp ${CMAKE_DL_LIBS})
target_include_directories(foveal_io SYSTEM PRIVATE "${UTF8CPP_INCLUDE_DIR}" ${FontHeaders_INCLUDE_DIRS})

add_subdirectory(video/ffmpeg)
add_subdirectory(codes)
