foveal_layer(line
  SOURCES amount_rules.cc judge.cc loaded_recipe.cc ranking_rules.cc verdict_keys.cc
  USES pipeline)
