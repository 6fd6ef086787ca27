target_sources(foveal_bringup PRIVATE agreement.cc causes.cc compare.cc difference.cc json.cc
                                      verdict.cc)
