find_package(tomlplusplus 3.3 REQUIRED)

foveal_layer(pipeline
  SOURCES baked.cc baked_frames.cc cpu_keys.cc cuda_keys.cc device_feed.cc
          batch_proof.cc decoding.cc entry.cc keys.cc line_keys.cc loaded.cc model_input.cc
          pipeline.cc presets.cc reading.cc recipe.cc recipe_text.cc settings.cc steps.cc stream.cc
          stream_calls.cc tile_boxes.cc tile_merge.cc tiles.cc metadata.cc model_source.cc values.cc verdict.cc
          verdict_checks.cc
          decode_keys.cc input_keys.cc preprocess_keys.cc
          handover.cc input_range.cc recipe_files.cc stage_links.cc staged_model.cc stages.cc
  USES backends decode io ops
  LINKS tomlplusplus::tomlplusplus)
# A frame's time is in the layers below, and optimising this fully would double its build's time.
target_compile_options(foveal_pipeline PRIVATE $<$<CONFIG:Release>:-O1>)
