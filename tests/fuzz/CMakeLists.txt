# Keeps the targets working between runs of `./dev fuzz`, which builds them itself.
add_executable(fuzz_replay driver.cc targets.cc)
target_include_directories(fuzz_replay PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzz_replay PRIVATE foveal_bringup foveal_serve)
target_compile_options(fuzz_replay PRIVATE -O0)
foveal_join_sources(fuzz_replay)
