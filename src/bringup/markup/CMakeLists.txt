target_sources(foveal_bringup PRIVATE html.cc page.cc score_chart.cc)
