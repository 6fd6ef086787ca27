foveal_layer(line
  SOURCES amount_rules.cc counting.cc follower.cc judge.cc loaded_recipe.cc part_record.cc
          ranking_rules.cc reading_rules.cc track_keys.cc verdict_keys.cc views.cc
          tracking/assignment.cc tracking/association.cc tracking/motion.cc tracking/track_set.cc
          tracking/tracker.cc
  USES pipeline)
foveal_keep_small(foveal_line -O2)
