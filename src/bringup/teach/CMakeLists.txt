target_sources(foveal_bringup PRIVATE
  backbone.cc calibration.cc coreset.cc default_backbone.cc feature_reader.cc images.cc json.cc
  layers.cc learning.cc page.cc taught_keys.cc teach.cc update.cc whitening.cc)
