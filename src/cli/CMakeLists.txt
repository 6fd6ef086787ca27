find_package(CLI11 2.3 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_executable(foveal_cli
  bake.cc check.cc compare.cc console.cc doctor.cc dump.cc eval.cc flags.cc inspect.cc
  line_scores.cc lists.cc main.cc match.cc preprocess.cc profile.cc python_commands.cc recipe_flags.cc records.cc
  feeder.cc readings.cc record.cc reporter.cc run.cc run_station.cc selftest.cc serve.cc split.cc teach.cc tune.cc)
set_target_properties(foveal_cli PROPERTIES OUTPUT_NAME foveal)
target_link_libraries(foveal_cli PRIVATE foveal_serve CLI11::CLI11 nlohmann_json::nlohmann_json)
if(TARGET foveal_video)
  add_dependencies(foveal_cli foveal_video)
endif()
install(TARGETS foveal_cli RUNTIME DESTINATION bin COMPONENT command)
foveal_keep_small(foveal_cli -O2)
target_link_options(foveal_cli PRIVATE LINKER:--gc-sections)
set_property(SOURCE flags.cc PROPERTY COMPILE_OPTIONS "$<$<CONFIG:Release>:-Os>")
