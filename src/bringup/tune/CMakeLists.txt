target_sources(foveal_bringup PRIVATE choices.cc int8_copy.cc json.cc keys.cc tune.cc)
