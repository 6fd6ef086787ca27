target_sources(foveal_bringup PRIVATE advice.cc json.cc profile.cc videos.cc workload.cc)
