target_sources(foveal_bringup PRIVATE agreement.cc causes.cc compare.cc difference.cc json.cc
                                      layer_pairs.cc verdict.cc)
