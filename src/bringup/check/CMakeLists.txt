target_sources(foveal_bringup PRIVATE charts.cc check.cc html.cc json.cc page.cc)
