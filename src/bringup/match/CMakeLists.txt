target_sources(foveal_bringup PRIVATE
  choice.cc diagnosis.cc fits.cc json.cc levels.cc match.cc normalization.cc probe.cc search.cc
  target.cc writing.cc)
