foveal_layer(sources
  SOURCES inputs.cc live_reader.cc source.cc video_source.cc
  USES io)
foveal_keep_small(foveal_sources -O2)
