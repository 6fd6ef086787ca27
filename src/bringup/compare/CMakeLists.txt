target_sources(foveal_bringup PRIVATE causes.cc compare.cc json.cc
                                      layer_pairs.cc verdict.cc)
