target_sources(foveal_ops PRIVATE components.cc contour.cc polygon.cc region.cc scan.cc)
