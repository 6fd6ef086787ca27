# libfoveal_c. Its ABI outlasts that of libfoveal, so it has a name and a version of its own.
add_library(foveal_c SHARED engine.cc frames.cc pipeline.cc results.cc status.cc
                            ../core/older_libstdcxx.cc)
target_include_directories(foveal_c PRIVATE "${PROJECT_SOURCE_DIR}/src"
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(foveal_c PRIVATE foveal)
target_link_options(foveal_c INTERFACE $<BUILD_INTERFACE:-Wl,-rpath-link=${fmt_DIR}/../..>)
set_target_properties(foveal_c PROPERTIES SOVERSION 1 INSTALL_RPATH $ORIGIN EXPORT_NAME c)
foveal_export_only(foveal_c foveal_*)
foveal_join_sources(foveal_c)
foveal_keep_small(foveal_c -O2)
add_library(foveal::c ALIAS foveal_c)
install(TARGETS foveal_c EXPORT foveal LIBRARY DESTINATION lib COMPONENT library)
