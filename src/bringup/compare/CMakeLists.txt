target_sources(foveal_bringup PRIVATE agreement.cc difference.cc)
