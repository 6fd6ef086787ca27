# Finds the headers of FreeType and Fontconfig, but not their libraries, which are loaded on demand.
# Defines FontHeaders_INCLUDE_DIRS.
find_path(FREETYPE_INCLUDE_DIR freetype/freetype.h PATH_SUFFIXES freetype2)
find_path(FONTCONFIG_INCLUDE_DIR fontconfig/fontconfig.h)
mark_as_advanced(FREETYPE_INCLUDE_DIR FONTCONFIG_INCLUDE_DIR)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(FontHeaders
  REQUIRED_VARS FREETYPE_INCLUDE_DIR FONTCONFIG_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install libfreetype-dev and libfontconfig-dev.")
set(FontHeaders_INCLUDE_DIRS "${FREETYPE_INCLUDE_DIR}" "${FONTCONFIG_INCLUDE_DIR}")
