target_sources(foveal_ops PRIVATE index.cc project.cc wide.cc)
