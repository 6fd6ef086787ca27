foveal_layer(sources
  SOURCES inputs.cc live_reader.cc source.cc source_keys.cc video_source.cc
          cameras/camera.cc cameras/folder_events.cc cameras/replay.cc cameras/stream.cc
          cameras/watched_folder.cc
          genicam/aravis.cc genicam/connection.cc genicam/features.cc genicam/genicam_camera.cc
  USES recipe)
foveal_keep_small(foveal_sources -O2)
add_subdirectory(genicam)
