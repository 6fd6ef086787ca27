set(FOVEAL_FFMPEG_DIR "" CACHE PATH
    "Build the video module against the FFmpeg in this folder, which has include/ and lib/")
option(FOVEAL_SYSTEM_FFMPEG "Otherwise build it against the FFmpeg that pkg-config finds, if any" ON)

# A package comes without the module, and with what its user needs to build it.
install(DIRECTORY ./ DESTINATION ${FOVEAL_PRIVATE_DIR}/video COMPONENT modules
        FILES_MATCHING PATTERN *.h PATTERN *.cc)

if(FOVEAL_FFMPEG_DIR)
  add_library(ffmpeg INTERFACE)
  target_include_directories(ffmpeg SYSTEM INTERFACE "${FOVEAL_FFMPEG_DIR}/include")
  foreach(name IN ITEMS avformat avcodec avutil swscale)
    set(library "${FOVEAL_FFMPEG_DIR}/lib/lib${name}.so")
    if(NOT EXISTS "${library}")
      message(FATAL_ERROR "FOVEAL_FFMPEG_DIR: there is no ${library}")
    endif()
    target_link_libraries(ffmpeg INTERFACE "${library}")
  endforeach()
  set(ffmpeg ffmpeg)
elseif(FOVEAL_SYSTEM_FFMPEG)
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND)
    pkg_check_modules(FFMPEG QUIET IMPORTED_TARGET libavformat>=59.27 libavcodec libavutil libswscale)
  endif()
  set(ffmpeg PkgConfig::FFMPEG)
endif()
if(NOT TARGET "${ffmpeg}")
  message(STATUS "Foveal will not read video: that needs FFmpeg 5.1 or later")
  return()
endif()

add_library(foveal_video MODULE av.cc decoder.cc demuxer.cc encoder.cc presenter.cc)
target_link_libraries(foveal_video PRIVATE ${ffmpeg} Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(foveal_video PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${FOVEAL_PRIVATE_DIR}"
  INSTALL_RPATH_USE_LINK_PATH ON)
foveal_join_sources(foveal_video)
install(TARGETS foveal_video DESTINATION ${FOVEAL_PRIVATE_DIR} COMPONENT modules)
