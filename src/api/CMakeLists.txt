foveal_layer(api
  SOURCES digests.cc engine_impl.cc engine.cc keys.cc pipeline.cc recipe.cc tracked_sources.cc version.cc
  USES sinks sources
  LINKS Threads::Threads)
target_compile_definitions(foveal_api PRIVATE FOVEAL_VERSION="${PROJECT_VERSION}")
foveal_keep_small(foveal_api -O2)
