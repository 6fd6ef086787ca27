target_sources(foveal_backends PRIVATE model.cc network.cc runtime.cc)
foveal_check_sdk(hailo hailo/hailort.h)
