target_sources(foveal_bringup PRIVATE choices.cc json.cc tune.cc)
