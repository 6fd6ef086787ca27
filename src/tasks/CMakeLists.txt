# Each folder with a task.cc is a task. The others hold what several tasks share.
file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cc)
foreach(file IN LISTS files)
  if(file MATCHES "^(.*)/task\\.cc$")
    string(APPEND tasks "TASK(${CMAKE_MATCH_1})")
  endif()
endforeach()

foveal_layer(tasks
  SOURCES activation.cc anomalib.cc decode_context.cc decoding.cc metadata.cc options.cc outputs.cc
          presets.cc settler.cc task.cc ultralytics.cc ${files}
  USES backends bank recipe results)
target_compile_definitions(foveal_tasks PRIVATE "FOVEAL_TASKS=${tasks}")
