# Finds libwebp and libwebpdemux, which most distributions ship without a CMake package.
# Defines WebP::webp and WebP::webpdemux, the names that libwebp's own package uses.
find_path(WebP_INCLUDE_DIR webp/demux.h)
find_library(WebP_webp_LIBRARY webp)
find_library(WebP_webpdemux_LIBRARY webpdemux)
mark_as_advanced(WebP_INCLUDE_DIR WebP_webp_LIBRARY WebP_webpdemux_LIBRARY)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(WebP
  REQUIRED_VARS WebP_webp_LIBRARY WebP_webpdemux_LIBRARY WebP_INCLUDE_DIR)

if(WebP_FOUND AND NOT TARGET WebP::webp)
  foreach(library webp webpdemux)
    add_library(WebP::${library} UNKNOWN IMPORTED)
    set_target_properties(WebP::${library} PROPERTIES
      IMPORTED_LOCATION "${WebP_${library}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${WebP_INCLUDE_DIR}")
  endforeach()
  target_link_libraries(WebP::webpdemux INTERFACE WebP::webp)
endif()
