find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(line
  SOURCES amount_rules.cc counting.cc follower.cc judge.cc loaded_recipe.cc part_record.cc
          ranking_rules.cc reading_rules.cc track_keys.cc verdict_keys.cc views.cc
          health/baseline.cc health/camera_watch.cc health/gauge.cc
          tracking/assignment.cc tracking/association.cc tracking/motion.cc tracking/track_set.cc
          tracking/tracker.cc
  USES pipeline
  LINKS nlohmann_json::nlohmann_json)
foveal_keep_small(foveal_line -O2)
# Its loops are over pixels.
set_source_files_properties(health/gauge.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
