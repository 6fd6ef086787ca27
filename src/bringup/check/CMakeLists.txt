target_sources(foveal_bringup PRIVATE charts.cc check.cc images.cc json.cc page.cc reference.cc)
