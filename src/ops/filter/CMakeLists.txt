target_sources(foveal_ops PRIVATE box.cc convolve.cc kernels.cc median.cc morphology.cc otsu.cc
                                  threshold.cc tiles.cc)
