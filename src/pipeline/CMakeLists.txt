foveal_layer(pipeline
  SOURCES loaded_model.cc settings.cc
          cascade/crops.cc cascade/keys.cc cascade/later_model.cc cascade/links.cc
          executors/cascade_executor.cc executors/code_executor.cc executors/cutter.cc
          executors/batch_proof.cc executors/device_binder.cc executors/executor.cc
          executors/image_binder.cc executors/model_executor.cc executors/model_runner.cc
          executors/picture.cc executors/tile_executor.cc
          loading/cuda_defaults.cc loading/fallbacks.cc loading/input_range.cc
          loading/model_source.cc loading/no_model.cc loading/open_model.cc loading/threads.cc
          preprocessing/baked.cc preprocessing/baked_frames.cc preprocessing/further_inputs.cc
          preprocessing/keys.cc preprocessing/model_input.cc preprocessing/reading.cc
          preprocessing/resolve.cc preprocessing/steps.cc preprocessing/tiling.cc
          stages/handover.cc stages/stage_links.cc stages/staged_model.cc stages/stages.cc
  USES tasks)
foveal_keep_small(foveal_pipeline -O2)
