find_package(tomlplusplus 3.3 REQUIRED)

foveal_layer(pipeline
  SOURCES batch_proof.cc
          coarse_scores.cc entry.cc keys.cc loaded.cc model_input.cc pipeline.cc presets.cc
          reading.cc recipe.cc recipe_text.cc settings.cc steps.cc stream.cc stream_calls.cc ultralytics.cc
          values.cc
  USES backends decode io ops
  LINKS tomlplusplus::tomlplusplus)
