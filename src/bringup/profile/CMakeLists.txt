target_sources(foveal_bringup PRIVATE advice.cc json.cc profile.cc workload.cc)
